"""Naming, taking, deleting and restoring snapshots."""
