"""An ops assistant for Elasticsearch and OpenSearch clusters."""

__version__ = "0.1.0"
