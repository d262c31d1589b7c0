"""What a cluster depends on a node for: votes, and the snapshots that it is writing."""

from dataclasses import dataclass

from eskit.cluster.readers.reader import Reader, parser


@dataclass(frozen=True)
class Voting:
    master: str | None  # node ids, here and below
    voters: list[list[str]]  # while the set is being changed, both the old and the new need a majority


@parser
def read_voting(reader: Reader) -> Voting:
    reply = reader.get("voting")
    state = reply["metadata"]["cluster_coordination"]
    voters = [state["last_committed_config"], state["last_accepted_config"]]
    return Voting(reply.get("master_node") or reply.get("cluster_manager_node"), voters)


@parser
def read_shards_being_saved(reader: Reader) -> dict[tuple[str, int], str]:
    """The shards that a running snapshot has yet to finish, each with that snapshot as REPO/NAME."""
    return {
        (index, int(number)): f"{snapshot['repository']}/{snapshot['snapshot']}"
        for snapshot in reader.get("running_snapshots")["snapshots"]
        for index, entry in snapshot["indices"].items()
        for number, shard in entry["shards"].items()
        if shard["stage"] not in ("DONE", "FAILURE")
    }


@parser
def read_formed_cluster(reader: Reader) -> str | None:
    """The cluster's UUID once it has a master and its metadata. A node answers for itself before that."""
    reply = reader.get("blocks")
    blocks = reply["blocks"].get("global", {})
    return None if any(block.get("retryable") for block in blocks.values()) else reply["cluster_uuid"]
