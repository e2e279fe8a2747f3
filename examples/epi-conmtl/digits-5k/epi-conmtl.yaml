# The paper's table 1 at 5,000 rows a task. Remove `epochs` for the paper's 50.
name: digits-5k-epi-conmtl
trainer: epi-conmtl
data: {dataset: digits, train_size: 5000}
params: {recipe: paper, epochs: 12}
budget: {trials: 1}
