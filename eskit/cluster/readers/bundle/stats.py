"""The tables of indices and shards, for a bundle that has only their statistics, as esdiag's can."""

from typing import Any

from eskit.base.errors import EskitError
from eskit.cluster.model.settings import flatten, is_closed
from eskit.cluster.readers.bundle.indices import Row

Tables = tuple[list[Row], list[Row]]  # of indices, and of shards


def tables_from_stats(stats: dict[str, Any], settings: dict[str, Any], nodes: dict[str, Any]) -> Tables:
    """Statistics cover only the copies that are on a node. The settings say which others should exist."""
    counts, indices = stats["_shards"], stats["indices"]
    if counts["failed"]:
        raise EskitError("In the bundle, indices_stats.json lacks shards whose nodes did not answer.")
    assigned = [
        _assigned(name, number, copy, nodes)
        for name, index in indices.items()
        for number, copies in index["shards"].items()
        for copy in copies
    ]
    unassigned = [
        row
        for name, entry in settings.items()
        for row in _unassigned(name, flatten(entry["settings"]), indices.get(name, {}).get("shards", {}))
    ]
    # The server counts every copy. The two files are from different moments, so they may not add up.
    uncovered = counts["total"] - len(assigned)
    if len(unassigned) > uncovered:  # an index with no statistics may have been deleted, rather than be red
        unassigned = [row for row in unassigned if row["index"] in indices]
    table = []
    for name, index in indices.items():
        row = {"index": name, "uuid": index.get("uuid"), "health": index.get("health")}  # 7.17 has no health
        if name not in settings and len(unassigned) != uncovered:
            row |= {"health": row["health"] or "", "pri": "", "rep": ""}  # it may lack copies, or not
        table.append(row)
    return table, assigned + unassigned


def _assigned(index: str, number: str, copy: dict[str, Any], nodes: dict[str, Any]) -> Row:
    routing = copy["routing"]
    ends = filter(None, (routing["node"], routing.get("relocating_node")))
    return {
        "index": index,
        "shard": number,
        "prirep": "p" if routing["primary"] else "r",
        "state": routing["state"],
        "docs": copy.get("docs", {}).get("count"),
        "store": copy.get("store", {}).get("size_in_bytes"),
        "dataset": copy.get("store", {}).get("total_data_set_size_in_bytes"),
        "node": " -> address id ".join(nodes.get(id, {}).get("name", id) for id in ends),  # as `_cat` has it
    }


def _unassigned(index: str, own: dict[str, Any], shards: dict[str, Any]) -> list[Row]:
    if is_closed(own):
        return []
    rows = []
    for number in map(str, range(int(own["index.number_of_shards"]))):
        found = [copy["routing"]["primary"] for copy in shards.get(number, [])]
        lacking = [] if any(found) else ["p"]
        missing_replicas = int(own["index.number_of_replicas"]) - found.count(False)
        lacking += ["r"] * missing_replicas
        rows += [{"index": index, "shard": number, "prirep": kind, "state": "UNASSIGNED"} for kind in lacking]
    return rows
