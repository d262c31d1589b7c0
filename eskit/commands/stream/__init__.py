"""`eskit stream`."""
