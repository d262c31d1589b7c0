"""The checks, a file for each topic. `health/catalog.py` lists them."""
