"""Which trial runs next and where its results go. It stands on an `Executor`, not on Ray."""
