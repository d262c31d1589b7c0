"""Scripts that generate the files which are shipped or documented."""
