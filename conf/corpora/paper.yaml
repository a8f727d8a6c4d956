# The papers' corpora, in NLIREG_DATA unless a `path` is given, as in corpora.fce.path=….
# `as_train`, `as_test` and `as_whole` hold settings for the runs that give the corpus that role.
lang8:
  name: lang8
  as_train:
    l1s: &seven [ja, zh, fr, es, it, pl, ru]
  as_test:
    test: {min_tokens: 500}
    protocol: {name: cross, test_per_l1: 150, dev_per_l1: 50}
icle:
  name: icle
  labels: {yue: zh}
  as_train: {l1s: *seven}
  as_test:
    protocol: {name: cross, test_per_l1: 200, dev_per_l1: 50}
  as_whole:
    l1s: *seven
    protocol: {name: prompt_cv, per_l1: 100}
fce:
  name: fce
  as_test:
    protocol: {name: cross, test_per_l1: 50, dev_per_l1: 15}
toefl11: {name: toefl11}
