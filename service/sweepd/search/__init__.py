"""Choosing configurations, stopping them early, and confirming the best."""
