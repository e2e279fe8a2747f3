# The defaults on digits at 3,000 rows a task.
name: digits-3k-tuned-epi-conmtl
trainer: epi-conmtl
data: {dataset: digits, train_size: 3000}
budget: {trials: 1}
