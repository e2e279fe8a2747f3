"""Public and built-in data sets."""
