"""From stored trials to an answer."""
