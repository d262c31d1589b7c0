"""`eskit curator`."""
