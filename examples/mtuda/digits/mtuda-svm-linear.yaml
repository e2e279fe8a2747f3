name: digits-mtuda-svm-linear
trainer: mtuda-svm
data: {dataset: mnist-usps, pairs: all}
params: {preprocess: l2, kernel: linear}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
