"""Epi-ConMTL and its baselines."""
