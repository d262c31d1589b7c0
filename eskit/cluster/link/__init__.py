"""How a request gets to a live host: its urls, SSH, a proxy, TLS and signing."""
