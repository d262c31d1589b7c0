"""The list of indices or snapshots on which an action works."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from eskit.base.errors import NotFound
from eskit.base.text import matcher, some
from eskit.cluster.model.indices import read_groups, read_hidden, read_indices, read_matching, read_streams
from eskit.cluster.model.snapshots import read_snapshots
from eskit.cluster.readers.reader import Reader
from eskit.curator.filter_schema import Filter
from eskit.curator.filters import Scope, apply
from eskit.curator.values import Values

# What Curator never lists, whether or not the server calls it a system index.
_KIBANA = (".kibana",)
_SYSTEM = (".security", ".watch", ".triggered_watch", ".ml", ".geoip_databases", ".logstash", ".tasks")
_ISM_POLICIES = (
    "index.plugins.index_state_management.policy_id",
    "index.opendistro.index_state_management.policy_id",
)


@dataclass(frozen=True)
class Selection:
    names: list[str]
    weighed: set[str]  # those that got past the first filters, which go by the name alone
    notes: list[str]


def goes_by_name(one: Filter) -> bool:
    by_date = one.type in ("age", "period") and one.values["source"] != "field_stats"
    return by_date or one.type in ("pattern", "kibana", "none")


def select_indices(cluster: Reader, options: Values, filters: list[Filter]) -> Selection:
    scope = Scope(cluster)
    names, weighed = _narrow(scope, _first_list(cluster, options), filters)
    if not options["allow_ilm_indices"]:
        # Last, so that managed indices have counted toward `count` and `space`.
        unmanaged = apply(scope, names, Filter("ilm", True, {}))
        if managed := sorted(set(names) - set(unmanaged)):
            scope.notes.append(f"Left out, as ILM manages them (see allow_ilm_indices): {some(managed)}.")
        names = unmanaged
        if by_ism := [name for name in names if any(scope.setting(name, key) for key in _ISM_POLICIES)]:
            scope.notes.append(f"Selected though they have an ISM policy, as in Curator: {some(by_ism)}.")
    return Selection(sorted(names), weighed, scope.notes)


def select_snapshots(cluster: Reader, repo: str, filters: list[Filter]) -> Selection:
    """Oldest first."""
    snapshots = {snapshot.name: snapshot for snapshot in read_snapshots(cluster, repo)}
    scope = Scope(cluster, snapshots)
    return Selection(*_narrow(scope, list(snapshots), filters), scope.notes)


def _narrow(scope: Scope, names: list[str], filters: list[Filter]) -> tuple[list[str], set[str]]:
    weighed = None
    for one in filters:
        if weighed is None and not goes_by_name(one):
            weighed = set(names)
        names = apply(scope, names, one)
    return names, set(names) if weighed is None else weighed


def _first_list(cluster: Reader, options: Values) -> list[str]:
    never = (() if options["include_kibana"] else _KIBANA) + (() if options["include_system"] else _SYSTEM)
    patterns = [*options["search_pattern"].split(","), *(f"-{start}*" for start in never)]
    indices = read_indices(cluster)
    if cluster.live:
        found = read_matching(cluster, ",".join(patterns), options["include_hidden"])
    else:
        hidden = (
            ()
            if options["include_hidden"]
            else {name for name, is_so in read_hidden(cluster).items() if is_so}
        )
        found = sorted(expand(patterns, indices, read_groups(cluster), hidden))
    streams = () if options["include_datastreams"] else read_streams(cluster).values()
    backing = {name for stream in streams for name in stream.members}
    return sorted((indices.keys() & found) - backing)


def expand(
    patterns: Iterable[str],
    names: Collection[str],
    groups: Mapping[str, Collection[str]],
    hidden: Collection[str] = (),
    must_exist: bool = True,
) -> set[str]:
    """The indices that the server takes such a list for, with its aliases, data streams and -exclusions."""
    found: set[str] = set()
    for pattern in patterns:
        pattern = "*" if pattern == "_all" else pattern
        matches = matcher([pattern.removeprefix("-")]).match
        own = set(filter(matches, names))
        behind = {name for group in filter(matches, groups) for name in groups[group]}
        if pattern.startswith("-"):
            found -= own | behind if "*" in pattern else own
        elif "*" in pattern:
            # A pattern that starts with a dot finds hidden indices that do too.
            found |= {name for name in own if name not in hidden or pattern[0] == "."} | behind
        elif own or behind or not must_exist:
            found |= own | behind
        else:
            raise NotFound(f"There is no index named '{pattern}'.", "A pattern with * may match nothing.")
    return found
