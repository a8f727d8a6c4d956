title: Learning curve, by the share of the training texts
recipe: brooke_hirst
curve: true
columns:
  - {train: lang8, test: fce}
rows:
  - {label: 1/32, set: {train_share: 0.03125}}
  - {label: 1/16, set: {train_share: 0.0625}}
  - {label: 1/8, set: {train_share: 0.125}}
  - {label: 1/4, set: {train_share: 0.25}}
  - {label: 1/2, set: {train_share: 0.5}}
  - {label: all, set: {train_share: 1.0}}
