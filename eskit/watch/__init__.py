"""Keeping watch: rounds of reading, the events between them, and who is told."""
