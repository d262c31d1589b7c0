"""Diagnosis: checks that turn what a cluster says into findings."""
