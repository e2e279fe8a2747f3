"""mtUDA and its baselines."""
