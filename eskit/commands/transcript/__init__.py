"""`eskit transcript`."""
