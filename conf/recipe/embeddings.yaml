# The usual baseline: the mean of a frozen encoder's token vectors. It needs the `neural` extra.
feature:
  contextual: {pooling: mean}
clf: {name: ridge, alpha: 2.0}
adapt: centre
