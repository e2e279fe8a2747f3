"""The networks and the training loop that both families of trainers use."""
