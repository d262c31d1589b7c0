"""`eskit health`."""
