"""`eskit shard`."""
