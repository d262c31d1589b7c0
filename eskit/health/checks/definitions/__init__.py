"""Mappings, templates and aliases that do not do what was meant, and data that goes missing."""
