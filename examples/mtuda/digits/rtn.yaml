name: digits-rtn
trainer: rtn
data: {dataset: mnist-usps, pairs: all}
selection: label-free
budget: {trials: 1}
