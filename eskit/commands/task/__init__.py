"""`eskit task`."""
