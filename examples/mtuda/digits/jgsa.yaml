name: digits-jgsa
trainer: jgsa
data: {dataset: mnist-usps, pairs: all}
params: {preprocess: l2, dimensions: 100, beta: 0.01}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
