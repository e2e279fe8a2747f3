name: digits-arsvm-linear
trainer: arsvm
data: {dataset: mnist-usps, pairs: all}
params: {preprocess: l2, kernel: linear}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
