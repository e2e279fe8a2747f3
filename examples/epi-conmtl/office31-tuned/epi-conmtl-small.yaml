# The next smaller backbone, whose features take a quarter of the time to compute.
name: office31-tuned-epi-conmtl-small
trainer: epi-conmtl
data: {dataset: office31, train_size: 0.05}
params: {backbone: vit_small_patch14_dinov2.lvd142m}
budget: {trials: 1}
