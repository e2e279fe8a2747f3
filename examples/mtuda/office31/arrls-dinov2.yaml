name: office31-arrls-dinov2
trainer: arrls
data: {dataset: office31, pairs: all}
params: {backbone: vit_small_patch14_dinov2.lvd142m, preprocess: l2}
selection: oracle  # one trial, so nothing is selected
budget: {trials: 1}
