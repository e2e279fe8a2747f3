# The dimension is JGSA's for this data.
name: surf-sa
trainer: sa
data: {dataset: surf, pairs: all}
params: {preprocess: histogram, dimensions: 30}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
