# The paper's table 1 at 8,000 rows a task. Remove `epochs` for the paper's 50.
name: digits-8k-epi-conmtl
trainer: epi-conmtl
data: {dataset: digits, train_size: 8000}
params: {recipe: paper, epochs: 10}
budget: {trials: 1}
