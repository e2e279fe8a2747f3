# ResNet-18 fine-tuned on 5% of Office-31, with the tuned recipe and a schedule that suits a CPU.
name: office31-finetune-epi-conmtl
trainer: epi-conmtl
data: {dataset: office31, train_size: 0.05, validation_size: 0.05}
params: {network: finetune, backbone: resnet18.tv_in1k, flip: true, epochs: 6}
budget: {trials: 1}
