# The same with the next larger backbone, whose features take four times as long to compute.
name: office31-tuned-epi-conmtl-base
trainer: epi-conmtl
data: {dataset: office31, train_size: 0.05}
params: {backbone: vit_base_patch14_dinov2.lvd142m}
budget: {trials: 1}
