# Wu et al.'s best system: binary word unigrams and bigrams, without punctuation or a cut-off.
feature:
  word_ngrams: {punctuation: false}
vectorize: {min_df: 1}
clf: svm_1va
