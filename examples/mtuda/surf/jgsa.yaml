name: surf-jgsa
trainer: jgsa
data: {dataset: surf, pairs: all}
params: {preprocess: histogram, dimensions: 30, beta: 0.1}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
