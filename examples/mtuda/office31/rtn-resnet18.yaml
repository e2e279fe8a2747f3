name: office31-rtn-resnet18
trainer: rtn
data: {dataset: office31, pairs: all}
params: {backbone: resnet18.tv_in1k}
selection: label-free
budget: {trials: 1}
