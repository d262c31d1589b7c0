"""The config file."""

from eskit.config.model import DEMO, FORMAT, PROVIDER_KEYS, Ai, Aws, Config, Effort, Host, Ignored, Price

__all__ = ["DEMO", "FORMAT", "PROVIDER_KEYS", "Ai", "Aws", "Config", "Effort", "Host", "Ignored", "Price"]
