"""Holding what a model says against what its conversation has seen."""
