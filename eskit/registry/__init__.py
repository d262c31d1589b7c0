"""Declaring an operation, finding one by name, and running it."""
