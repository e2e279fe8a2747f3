# The paper's table 1 at 3,000 rows a task. Remove `epochs` for the paper's 50.
name: digits-3k-mgda
trainer: mgda
data: {dataset: digits, train_size: 3000}
params: {recipe: paper, epochs: 12}
budget: {trials: 1}
