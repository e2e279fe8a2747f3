# The paper's table 1 at 5,000 rows a task.
name: digits-5k-epi-conmtl
trainer: epi-conmtl
data: {dataset: digits, train_size: 5000}
params: {recipe: paper}
budget: {trials: 1}
