"""The operator's settings, and the folder that holds all state."""
