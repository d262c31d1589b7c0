"""Reading diagnostic bundles."""
