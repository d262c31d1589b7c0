"""The cheapest way to an index that is as wished, and why."""

from typing import Any, Literal, NamedTuple

from eskit.base.text import count
from eskit.cluster.model.settings import Settings, read_cluster_settings, read_states
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.index.migrate.wish import Wish
from eskit.commands.shared.copies.mapping_diff import Mapping, mapping_entries
from eskit.commands.shared.copies.overlay import type_of

# The settings that an open index cannot change, and those that would not reach the documents that it holds.
_FIXED = (
    *("number_of_routing_shards", "routing_partition_size", "routing_path", "sort.", "codec", "store."),
    *("analysis.", "similarity.", "soft_deletes.enabled", "mode", "time_series.", "replication.type"),
    *("mapping.coerce", "mapping.ignore_malformed", "mapping.ignore_above", "mapping.source."),
    *("load_fixed_bitset_filters_eagerly", "shard.check_on_startup", "queries.cache.enabled", "percolator."),
)
# The options of a field that bear only on searches, or on fields that are yet to come.
_CHANGEABLE = {"search_analyzer", "search_quote_analyzer", "meta", "fielddata", "eager_global_ordinals"}
_DETECTION = {"date_detection", "numeric_detection", "dynamic_date_formats"}
_MAPS_ALL = (
    "true",
    "strict",
)  # under these values of `dynamic`, no document holds a field that is not mapped


class Way(NamedTuple):
    name: Literal["in place", "shrink", "split", "copy"]
    why: str


def choose_way(cluster: Reader, wish: Wish) -> Way:
    if why := why_mapping_needs_copy(wish.old_mapping, wish.mapping, wish.old_settings):
        return Way("copy", why)
    for key in wish.settings:
        if key == "index.knn" or key.removeprefix("index.").startswith(_FIXED):
            return Way("copy", f"{key} is fixed when an index is made")
    old, new = wish.old_shards, wish.shards
    if new == old:
        return Way("in place", "the server can change this on the open index, and no document is affected")
    if new < old:
        if old % new:
            return Way("copy", f"a shrink needs a number of shards that divides {old}")
        if _limits_shards_on_a_node(cluster, wish):
            return Way("copy", "total_shards_per_node forbids a shrink, which needs all shards on one node")
        return Way(
            "shrink", f"{new} divides {old}, so the shards' files are reused and nothing is indexed again"
        )
    routing_shards = read_states(cluster, [wish.source.name])[wish.source.name].routing_shards or old
    if old > 1 and (new % old or routing_shards % new):
        return Way("copy", f"a split of {count(old, 'shard')} needs a multiple that divides {routing_shards}")
    return Way(
        "split", f"{new} is a multiple of {old}, so the shards' files are reused and nothing is indexed again"
    )


def _limits_shards_on_a_node(cluster: Reader, wish: Wish) -> bool:
    key = "routing.allocation.total_shards_per_node"
    settings = optional(read_cluster_settings, cluster)
    limits = [
        wish.old_settings.get(f"index.{key}"),
        settings.get(f"cluster.{key}").value if settings else None,
    ]
    return any(0 < int(limit or 0) < wish.old_shards for limit in limits)


def why_mapping_needs_copy(old: Mapping, new: Mapping, settings: Settings) -> str:
    """Nothing, if the server takes the change and it holds for every document that is there."""
    before, after = dict(mapping_entries(old)), dict(mapping_entries(new))
    for kind, name in sorted(before.keys() | after.keys()):
        was, now = before.get((kind, name)), after.get((kind, name))
        if was == now:
            continue
        if kind == "mapping option":
            is_harmless = name in _DETECTION or (name == "dynamic" and (was or "true") in _MAPS_ALL)
            if now is None or not is_harmless:
                return f"{name} cannot be changed for the documents that are there"
        elif kind in ("field", "sub-field"):
            holds_fields = any(other.startswith(f"{name}.") for _, other in before)
            if was is None and not holds_fields and ("runtime field", name) not in before:
                if kind == "sub-field" or _may_be_in_documents(name, now or {}, before, settings):
                    return f"the documents that are there would not be found by {name}"
            elif why := _why_field_needs_copy(name, was or {}, now):
                return why
    return ""


def _why_field_needs_copy(name: str, was: Mapping, now: Mapping | None) -> str:
    if now is None:
        return f"the field {name} cannot be removed from an index"
    if type_of(was) != type_of(now):
        return f"the type of {name} cannot be changed in an index"
    for option in sorted(was.keys() | now.keys()):
        is_harmless = option == "dynamic" and option in now and was.get(option, "true") in _MAPS_ALL
        if was.get(option) != now.get(option) and not (option in _CHANGEABLE or is_harmless):
            return f"{option} of {name} cannot be changed for the documents that are there"
    return ""


def _may_be_in_documents(name: str, field: Mapping, old: dict[Any, Any], settings: Settings) -> bool:
    if type_of(field) == "alias":
        return False
    if field.keys() & {"null_value", "script"}:
        return True
    dynamic = old.get(("mapping option", "dynamic"), "true")
    parts = name.split(".")
    for length in range(1, len(parts)):
        parent = old.get(("field", ".".join(parts[:length])), {})
        if parent.get("enabled") is False:
            return True
        dynamic = parent.get("dynamic", dynamic)
    return (
        dynamic not in _MAPS_ALL
        or settings.get("index.mapping.total_fields.ignore_dynamic_beyond_limit") == "true"
    )
