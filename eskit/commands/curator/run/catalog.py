"""Each of Curator's actions: its planner, and the operations that a protected host must allow for it."""

from collections.abc import Callable

from eskit.commands.curator.run import aliases, freezing, indices, reindexing, shrinking, snapshots
from eskit.commands.curator.run.work import Work
from eskit.curator.action_file import Action

PLANNERS: dict[str, Callable[[Work], None]] = {
    "alias": aliases.alias,
    "allocation": indices.allocation,
    "close": indices.close,
    "cluster_routing": indices.cluster_routing,
    "cold2frozen": freezing.cold2frozen,
    "create_index": indices.create_index,
    "delete_indices": indices.delete_indices,
    "delete_snapshots": snapshots.delete_snapshots,
    "forcemerge": indices.forcemerge,
    "index_settings": indices.index_settings,
    "open": indices.open_indices,
    "reindex": reindexing.reindex,
    "replicas": indices.replicas,
    "restore": snapshots.restore,
    "rollover": aliases.rollover,
    "shrink": shrinking.shrink,
    "snapshot": snapshots.snapshot,
}
_OPERATIONS = {
    "allocation": ["index set"],
    "close": ["index close"],
    "cluster_routing": ["cluster set"],
    "cold2frozen": ["snapshot restore", "alias set", "index delete"],
    "create_index": ["index create"],
    "delete_indices": ["index delete"],
    "delete_snapshots": ["snapshot delete"],
    "forcemerge": ["index forcemerge"],
    "index_settings": ["index set"],
    "open": ["index open"],
    "reindex": ["index reindex"],
    "replicas": ["index set"],
    "restore": ["snapshot restore"],
    "rollover": ["index rollover"],
    "shrink": ["index migrate"],
    "snapshot": ["snapshot create"],
}


def operations_of(action: Action) -> list[str]:
    if action.kind == "alias":
        return ["alias set" if part == "add" else "alias remove" for part in action.lists]
    more = {
        "alias remove": action.options.get("delete_aliases"),
        "index delete": action.options.get("delete_after"),
        "alias set": action.kind == "create_index" and action.options["extra_settings"].get("aliases"),
    }
    return _OPERATIONS[action.kind] + [name for name, is_needed in more.items() if is_needed]
