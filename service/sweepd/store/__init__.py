"""The database: the queue and the record."""
