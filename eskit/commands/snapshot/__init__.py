"""`eskit snapshot`."""
