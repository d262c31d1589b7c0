"""Where replies come from: a live host, the cache, an export or a bundle."""
