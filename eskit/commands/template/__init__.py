"""`eskit template`."""
