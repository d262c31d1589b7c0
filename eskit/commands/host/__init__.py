"""`eskit host`."""
