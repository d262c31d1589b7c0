"""`eskit cache`."""
