"""The clients of models."""
