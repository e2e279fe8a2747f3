"""The sweepd service."""
