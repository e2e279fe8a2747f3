# The paper's table 1 at 3,000 rows a task.
name: digits-3k-adv-w
trainer: adv-w
data: {dataset: digits, train_size: 3000}
params: {recipe: paper}
budget: {trials: 1}
