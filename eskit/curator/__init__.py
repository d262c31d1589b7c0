"""Curator's action files: reading one, and selecting what Curator would."""
