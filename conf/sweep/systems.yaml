title: The papers' systems and today's
timed: true
columns:
  - {train: lang8, test: fce}
rows:
  - {label: Wu et al., set: {recipe: wu}}
  - {label: Brooke & Hirst, set: {recipe: brooke_hirst}}
  - {label: "Brooke & Hirst, all features", set: {recipe: brooke_hirst, feature: all}}
  - {label: strong, set: {recipe: strong}}
  - {label: Mean embeddings, set: {recipe: embeddings}}
  - {label: Fine-tuned transformer, set: {recipe: transformer}}
  - {label: best, set: {recipe: best}}
