# Brooke & Hirst's best system: Table 3, row 12.
train: {min_tokens: 250}
feature: word_ngrams+pos_function_ngrams
clf: {name: svm_1va, balance: cost}
adapt: adM
