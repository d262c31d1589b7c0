"""`eskit node`."""
