# The dimension is JGSA's for this data.
name: digits-sa
trainer: sa
data: {dataset: mnist-usps, pairs: all}
params: {preprocess: l2, dimensions: 100}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
