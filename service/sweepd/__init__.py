"""The sweepd service. `from sweepd import Client` talks to a running one."""

__version__ = "0.1.0"
