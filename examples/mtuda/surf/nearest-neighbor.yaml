name: surf-nearest-neighbor
trainer: nearest-neighbor
data: {dataset: surf, pairs: all}
params: {preprocess: histogram}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
