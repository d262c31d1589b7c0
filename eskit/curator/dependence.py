"""In a dry run nothing has changed, so a list may differ from the one that a real run would come to."""

from dataclasses import dataclass

from eskit.cluster.model.settings import flatten
from eskit.curator.action_file import Action
from eskit.curator.action_schema import OF_SNAPSHOTS
from eskit.curator.lists import goes_by_name

_CREATING = ("cold2frozen", "create_index", "reindex", "restore", "rollover", "shrink")
_BY_SIZE = {"space", "size", "forcemerged"}
_BY_STATE = {"closed", "opened", "empty", "field_stats", *_BY_SIZE}
# The filters whose answers an action can change for its targets.
_AFFECTED = {
    "alias": {"alias"},
    "allocation": {"allocated"},
    "close": {"alias", *_BY_STATE},
    "forcemerge": _BY_SIZE,
    "index_settings": {"allocated", "ilm", *_BY_SIZE},
    "open": _BY_STATE,
    "replicas": _BY_SIZE,
}


@dataclass(frozen=True)
class Previewed:
    action: Action
    names: set[str]  # what it would change
    weighed: set[str]  # what its filters judged by more than the name


def may_change(earlier: Previewed, later: Previewed) -> bool:
    first, second = earlier.action, later.action
    if second.kind == "cluster_routing":
        return False
    if second.kind == "restore" and first.kind in ("close", "delete_indices"):
        return True  # it may clear the way
    if second.kind in OF_SNAPSHOTS:
        is_same_repo = first.options.get("repository") == second.options["repository"]
        takes_away = first.kind == "delete_snapshots" and bool(earlier.names & later.weighed)
        return is_same_repo and (first.kind == "snapshot" or takes_away)
    if first.kind in _CREATING:
        return second.kind != "create_index"
    if second.kind == "rollover":
        return first.kind == "alias"
    if first.kind == "alias" and second.options.get("search_pattern", "*") != "*":
        return True
    if first.kind == "index_settings" and _changes_what_is_listed(first):
        return True
    filters = [one for chain in second.lists.values() for one in chain if not goes_by_name(one)]
    read = {one.type for one in filters} | {one.values.get("source") for one in filters}
    matters = first.kind == "delete_indices" or read & _AFFECTED.get(first.kind, set())
    return bool(matters and earlier.names & (later.weighed | later.names))


def _changes_what_is_listed(action: Action) -> bool:
    return any(
        key.endswith(("lifecycle.name", "hidden")) for key in flatten(action.options["index_settings"])
    )
