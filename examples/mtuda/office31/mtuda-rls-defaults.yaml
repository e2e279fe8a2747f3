name: office31-mtuda-rls-defaults
trainer: mtuda-rls
data: {dataset: office31, pairs: all}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
