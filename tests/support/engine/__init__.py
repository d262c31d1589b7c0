"""Real Elasticsearch and OpenSearch servers for tests. `python -m tests.support.engine` starts one by hand."""

from tests.support.engine.cluster import start_cluster
from tests.support.engine.machine import PROJECT, free_ports
from tests.support.engine.pool import start_server
from tests.support.engine.server import Server

__all__ = ["PROJECT", "Server", "free_ports", "start_cluster", "start_server"]
