title: Accuracy by the length of the test texts
recipe: brooke_hirst
curve: length
columns:
  - {train: lang8, test: fce}
rows:
  - {label: 10 words, set: {test: {max_words: 10}}}
  - {label: 20 words, set: {test: {max_words: 20}}}
  - {label: 50 words, set: {test: {max_words: 50}}}
  - {label: 100 words, set: {test: {max_words: 100}}}
  - {label: 200 words, set: {test: {max_words: 200}}}
  - {label: whole, set: {test: {max_words: 0}}}
