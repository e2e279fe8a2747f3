name: surf-jda
trainer: jda
data: {dataset: surf, pairs: all}
params: {preprocess: histogram, dimensions: 100, ridge: 1, form: dual}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
