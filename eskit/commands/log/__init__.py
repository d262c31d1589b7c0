"""`eskit log`."""
