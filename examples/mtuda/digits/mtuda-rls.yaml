name: digits-mtuda-rls
trainer: mtuda-rls
data: {dataset: mnist-usps, pairs: all}
params: {preprocess: l2}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
