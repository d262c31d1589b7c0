"""The way to a host: HTTP, TLS, SSH, proxies and failover."""
