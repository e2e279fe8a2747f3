# The defaults on digits at 3,000 rows a task.
name: digits-3k-tuned-pooled
trainer: pooled
data: {dataset: digits, train_size: 3000}
budget: {trials: 1}
