"""Tasks for a real model on a live node, scored by code. docs/eval.md has the method."""
