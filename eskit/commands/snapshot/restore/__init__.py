"""`eskit snapshot restore`."""
