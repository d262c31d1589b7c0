"""Which cluster this is, and its overall state."""

import re
from dataclasses import dataclass

from eskit.base.errors import NotAvailable
from eskit.cluster.readers.reader import Reader, parser


@dataclass(frozen=True)
class Identity:
    name: str
    uuid: str | None
    product: str  # Elasticsearch or OpenSearch
    version: str
    serverless: bool

    @property
    def numbers(self) -> tuple[int, ...]:
        """The version, in a form that can be compared."""
        return version_numbers(self.version)

    def is_elasticsearch(self, *since: int) -> bool:
        """Whether this is Elasticsearch of at least that version: `is_elasticsearch(8, 7)`."""
        return self.product == "Elasticsearch" and self.numbers >= since


@dataclass(frozen=True)
class ClusterHealth:
    name: str
    status: str
    nodes: int
    data_nodes: int
    unassigned_shards: int
    initializing_shards: int
    pending_tasks: int
    longest_pending_seconds: float


@parser
def read_identity(reader: Reader) -> Identity:
    reply = reader.get("info")
    version = reply["version"]
    # OpenSearch can be told to claim version 7.10, which leaves only its tagline to go by.
    opensearch = version.get("distribution") == "opensearch" or "OpenSearch" in reply.get("tagline", "")
    return Identity(
        name=reply["cluster_name"],
        uuid=None if reply.get("cluster_uuid") == "_na_" else reply.get("cluster_uuid"),
        product="OpenSearch" if opensearch else "Elasticsearch",
        version=version["number"],
        serverless=version.get("build_flavor") == "serverless",
    )


@parser
def read_health(reader: Reader) -> ClusterHealth:
    reply = reader.get("health")
    return ClusterHealth(
        name=reply["cluster_name"],
        status=reply["status"],
        nodes=reply["number_of_nodes"],
        data_nodes=reply["number_of_data_nodes"],
        unassigned_shards=reply["unassigned_shards"],
        initializing_shards=reply["initializing_shards"],
        pending_tasks=reply.get("number_of_pending_tasks", 0),
        longest_pending_seconds=reply.get("task_max_waiting_in_queue_millis", 0) / 1000,
    )


def require_elasticsearch(reader: Reader, *version: int) -> None:
    if not read_identity(reader).is_elasticsearch(*version):
        raise NotAvailable(f"This is not available on host {reader.host.name}: the server has no such API.")


def version_numbers(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:3])
