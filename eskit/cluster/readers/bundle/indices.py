"""Putting a bundle's partial views of the indices together into the replies that a server would give."""

from collections import defaultdict
from typing import Any

from eskit.base.units import parse_size
from eskit.cluster.model.settings import flatten, is_closed

Row = dict[str, Any]
_SIZES = ("store.size", "pri.store.size", "dataset.size")


def _bytes(size: str | int | None) -> int | None:
    if size is None or size == "":
        return None
    return int(size) if str(size).isdecimal() else parse_size(str(size))


def _copy(shard: Row) -> tuple[str, str, str]:
    return shard["index"], shard["shard"], shard["prirep"]


def shard_rows(tables: list[list[Row]]) -> list[Row]:
    """Each index's shards from the first table that has it."""
    rows: list[Row] = []
    for table in tables:
        known = {row["index"] for row in rows}
        rows += [row for row in table if row["index"] not in known]
    # Only one of the tables has the size of a frozen shard.
    datasets = {_copy(row): row["dataset"] for table in tables for row in table if row.get("dataset")}
    return [
        row
        | {
            "store": _bytes(row.get("store")),
            "dataset": _bytes(datasets.get(_copy(row))),
            "unassigned.reason": row.get("unassigned.reason") or row.get("ur"),
        }
        for row in rows
    ]


def _from_shards(shards: list[Row]) -> Row:
    active = [shard for shard in shards if shard["state"] in ("STARTED", "RELOCATING")]
    primaries = [shard for shard in shards if shard["prirep"] == "p"]
    serving = [shard for shard in active if shard["prirep"] == "p"]

    def total(group: list[Row], key: str) -> int | None:
        known = group and all(shard.get(key) not in (None, "") for shard in group)
        return sum(int(shard[key]) for shard in group) if known else None

    health = "yellow" if len(active) < len(shards) else "green"
    return {
        "health": "red" if len(serving) < len(primaries) else health,
        "pri": len(primaries),
        "rep": len(shards) // max(len(primaries), 1) - 1,
        "docs.count": total(serving, "docs"),
        "store.size": total(active, "store"),
        "pri.store.size": total(serving, "store"),
        "dataset.size": total(serving, "dataset"),
    }


def index_rows(table: list[Row] | None, shards: list[Row], settings: dict[str, Any]) -> list[Row]:
    """Values come from the table where it has them. Sizes come from the shards, since the table rounds them."""
    listed = {row["index"]: row for row in table or ()}
    by_index = defaultdict(list)
    for shard in shards:
        by_index[shard["index"]].append(shard)
    rows = []
    for name in {*listed, *by_index, *settings}:
        own = flatten(settings.get(name, {}).get("settings", {}))
        exact = _from_shards(by_index[name]) if name in by_index else {}
        row = {
            "index": name,
            "status": "close" if is_closed(own) else "open",
            "uuid": own.get("index.uuid"),
            "creation.date": own.get("index.creation_date"),
            "pri": own.get("index.number_of_shards"),
            "rep": own.get("index.number_of_replicas"),
            **exact,
            **{key: value for key, value in listed.get(name, {}).items() if value is not None},
        }
        row |= {key: exact.get(key) or _bytes(row.get(key)) for key in _SIZES}
        if row["status"] == "close":  # version 8 counts its shards, but no server counts the index
            row |= dict.fromkeys(("docs.count", *_SIZES))
        rows.append(row)
    return rows


def resolved(settings: dict[str, Any]) -> dict[str, Any]:
    """Neither tool collects `_resolve/index`, but the settings say what is hidden."""
    indices = []
    for name, entry in settings.items():
        is_hidden = flatten(entry["settings"]).get("index.hidden") == "true"
        indices.append({"name": name, "attributes": ["hidden"] if is_hidden else []})
    return {"indices": indices}
