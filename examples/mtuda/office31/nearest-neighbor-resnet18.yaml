name: office31-nearest-neighbor-resnet18
trainer: nearest-neighbor
data: {dataset: office31, pairs: all}
params: {backbone: resnet18.tv_in1k, preprocess: l2}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
