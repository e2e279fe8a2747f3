"""An experiment's life: checking its spec, users' changes to it, and its ending."""
