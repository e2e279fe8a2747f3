# The paper's table 1 at 8,000 rows a task.
name: digits-8k-epi-conmtl
trainer: epi-conmtl
data: {dataset: digits, train_size: 8000}
params: {recipe: paper}
budget: {trials: 1}
