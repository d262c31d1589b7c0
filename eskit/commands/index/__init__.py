"""`eskit index`."""
