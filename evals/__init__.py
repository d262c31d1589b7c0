"""Tasks for a model on live nodes, scored by code. docs/eval.md has the method."""
