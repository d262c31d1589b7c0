"""`eskit index reindex`."""
