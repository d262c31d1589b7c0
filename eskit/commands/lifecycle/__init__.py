"""`eskit lifecycle`."""
