"""`eskit node drain`."""
