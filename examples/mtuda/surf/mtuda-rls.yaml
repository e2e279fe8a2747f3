name: surf-mtuda-rls
trainer: mtuda-rls
data: {dataset: surf, pairs: all}
params: {preprocess: histogram}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
