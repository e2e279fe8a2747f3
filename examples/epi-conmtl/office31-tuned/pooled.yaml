# The defaults on 5% of Office-31: frozen DINOv2 features.
name: office31-tuned-pooled
trainer: pooled
data: {dataset: office31, train_size: 0.05}
budget: {trials: 1}
