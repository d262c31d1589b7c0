"""Definitions in files: reading them, and comparing them with those of a cluster."""
