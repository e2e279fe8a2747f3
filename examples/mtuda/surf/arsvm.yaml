name: surf-arsvm
trainer: arsvm
data: {dataset: surf, pairs: all}
params: {preprocess: histogram}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
