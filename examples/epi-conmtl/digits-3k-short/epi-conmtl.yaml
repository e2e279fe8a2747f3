# The paper's table 1 at 3,000 rows a task, cut from 50 epochs to 8.
name: digits-3k-short-epi-conmtl
trainer: epi-conmtl
data: {dataset: digits, train_size: 3000}
params: {recipe: paper, epochs: 8}
budget: {trials: 1}
