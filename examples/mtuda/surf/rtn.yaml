name: surf-rtn
trainer: rtn
data: {dataset: surf, pairs: all}
selection: label-free
budget: {trials: 1}
