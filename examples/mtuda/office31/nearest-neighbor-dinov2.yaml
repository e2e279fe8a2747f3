name: office31-nearest-neighbor-dinov2
trainer: nearest-neighbor
data: {dataset: office31, pairs: all}
params: {backbone: vit_small_patch14_dinov2.lvd142m, preprocess: l2}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
