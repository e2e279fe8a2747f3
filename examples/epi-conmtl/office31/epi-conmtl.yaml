# The paper's table 3 at 5%: ResNet-18, fine-tuned for 120 epochs. It takes hours on a CPU.
name: office31-epi-conmtl
trainer: epi-conmtl
data: {dataset: office31, train_size: 0.05}
params: {recipe: paper}
budget: {trials: 1}
