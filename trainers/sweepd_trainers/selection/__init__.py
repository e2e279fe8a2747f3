"""The rules that score a fitted trainer."""
