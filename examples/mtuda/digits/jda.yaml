name: digits-jda
trainer: jda
data: {dataset: mnist-usps, pairs: all}
params: {preprocess: l2, dimensions: 100, ridge: 1, form: primal}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
