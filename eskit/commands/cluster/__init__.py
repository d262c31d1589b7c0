"""`eskit cluster`."""
