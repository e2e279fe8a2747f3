"""What a user would fit instead: the models that every result is compared with."""
