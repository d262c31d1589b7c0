"""Talking to a cluster, or to a capture of one, and parsing what it says."""
