"""Showing each type of result."""
