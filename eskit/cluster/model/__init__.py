"""A parser for each kind of reply."""
