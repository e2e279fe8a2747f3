"""What runs on a worker, whichever executor started it: a trial, or the making of a result."""
