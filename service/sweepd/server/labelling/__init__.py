"""Asking for a few target labels, and keeping those that are given."""
