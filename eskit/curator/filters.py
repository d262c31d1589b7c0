"""Curator's filters, with their quirks. Each takes what the one before has left."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate

from eskit.base.errors import EskitError
from eskit.base.text import matcher, some
from eskit.cluster.model.contents import read_field_range, read_search_segments
from eskit.cluster.model.indices import Index, read_aliases, read_indices
from eskit.cluster.model.settings import read_index_settings
from eskit.cluster.model.snapshots import Snapshot
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import batches
from eskit.curator import dates
from eskit.curator.filter_schema import Filter, name_expression, period_of
from eskit.curator.values import Values

GIB = 2**30
POLICY = "index.lifecycle.name"
# Whether each name matches. A name that a filter cannot judge is absent, and so dropped whatever `exclude` says.
Matches = dict[str, bool]
_COMPARE = {
    "greater_than": operator.gt,
    "greater_than_or_equal": operator.ge,
    "less_than": operator.lt,
    "less_than_or_equal": operator.le,
    "equal": operator.eq,
}


@dataclass
class Scope:
    """What the filters of one list look at."""

    cluster: Reader
    snapshots: dict[str, Snapshot] | None = None  # None for a list of indices
    notes: list[str] = field(default_factory=list)

    @property
    def indices(self) -> dict[str, Index]:
        return read_indices(self.cluster)

    def opened(self, names: Iterable[str]) -> list[str]:
        indices = self.indices
        return [name for name in names if indices[name].status != "close"]

    def setting(self, name: str, key: str) -> object:
        return read_index_settings(self.cluster).get(name, {}).get(key)

    def now(self, values: Values) -> int:
        return dates.whole_seconds(values["epoch"] or self.cluster.now.timestamp())


def apply(scope: Scope, names: list[str], one: Filter) -> list[str]:
    if one.type == "none" or not names:
        return names
    matches = _FILTERS[one.type](scope, names, one.values)
    return [name for name in names if name in matches and matches[name] != one.exclude]


def _times(scope: Scope, names: list[str], values: Values, result: str | None = None) -> dict[str, int]:
    if values["source"] == "name":
        return dates.dates_in(names, values["timestring"])
    if values["source"] == "field_stats":
        return _field_times(scope, names, values["field"], result or values["stats_result"])
    if scope.snapshots is None:
        indices = scope.indices
        moments = {name: indices[name].created_at for name in names}
    else:
        moments = {name: scope.snapshots[name].started_at for name in names}
    return {name: int(moment.timestamp()) for name, moment in moments.items() if moment}


def _field_times(scope: Scope, names: list[str], field: str, result: str) -> dict[str, int]:
    filled = [name for name in scope.opened(names) if _known(scope.indices[name], "docs")]
    ranges = scope.cluster.each(lambda name: read_field_range(scope.cluster, name, field), filled)
    times = {}
    for name, found in zip(filled, ranges, strict=True):
        if found is None:
            raise EskitError(f"No document of {name} has the field {field}.", "Curator fails here too.")
        times[name] = dates.whole_seconds(found[result == "max_value"])
    return times


def _known(index: Index, figure: str) -> int:
    """An index that does not report is not taken for an empty one."""
    value: int | None = getattr(index, figure)
    if value is None or (figure == "docs" and not value and not index.is_counted):
        message = f"A filter needs the size of {index.name}, and the server does not give it."
        raise EskitError(message, "`eskit health report` says why. A pattern filter can leave it out first.")
    return 0 if index.frozen and figure != "docs" else value


def _age(scope: Scope, names: list[str], values: Values) -> Matches:
    now, unit = scope.now(values), dates.SECONDS[values["unit"]]
    is_past = operator.lt if values["direction"] == "older" else operator.gt
    matches = {}
    for name, time in _times(scope, names, values).items():
        own = _own_count(values["unit_count_pattern"], name)
        is_spared = values["unit_count_pattern"] and not own and values["unit_count"] == -1
        matches[name] = not is_spared and is_past(time, now - (own or values["unit_count"]) * unit)
    return matches


def _own_count(pattern: re.Pattern[str] | None, name: str) -> int | None:
    found = pattern.search(name) if pattern else None
    try:
        return int(found[1]) if found else None
    except (IndexError, TypeError, ValueError):
        return None


def _period(scope: Scope, names: list[str], values: Values) -> Matches:
    first, last = period_of(values, scope.now(values))
    if values["source"] == "field_stats" and values["intersect"]:
        oldest, newest = (_times(scope, names, values, end) for end in ("min_value", "max_value"))
        return {name: first <= oldest[name] and newest[name] <= last for name in oldest}
    return {name: first <= time <= last for name, time in _times(scope, names, values).items()}


def _places(scope: Scope, names: list[str], values: Values) -> dict[str, tuple[int, str]]:
    """What to sort by. Of two indices of the same age the name decides, and two snapshots stay as they are."""
    times = _times(scope, names, values) if values["use_age"] else dict.fromkeys(names, 0)
    by_name = scope.snapshots is None or not values["use_age"]
    return {name: (time, name if by_name else "") for name, time in times.items()}


def _count(scope: Scope, names: list[str], values: Values) -> Matches:
    pattern = values["pattern"]
    groups = defaultdict(list)
    strays = []
    for name in names:
        found = pattern.match(name) if pattern else None
        if pattern and not found:
            strays.append(name)
        else:
            groups[found[1] if found else ""].append(name)
    is_overruled = bool(strays) and not values["exclude"]
    if is_overruled:
        scope.notes.append(f"As in Curator, count excludes after all, as its pattern misses {some(strays)}.")
    places = _places(scope, names, values)
    judged = set(places)
    if values["use_age"] and values["source"] != "name" and scope.snapshots is None:
        judged = set(scope.opened(places))
    # When it keeps the first N, Curator lets an index that it has dropped use up one of those places.
    dropped_count = not (values["exclude"] or strays or scope.snapshots)
    matches = {}
    for group in groups.values():
        counted = {name: places.get(name, (0, name)) for name in group if dropped_count or name in judged}
        for place, name in enumerate(sorted(counted, key=counted.__getitem__, reverse=values["reverse"])):
            if name in judged:
                matches[name] = (place < values["count"]) != is_overruled
    return matches


def _space(scope: Scope, names: list[str], values: Values) -> Matches:
    places = _places(scope, scope.opened(names), values)
    ordered = sorted(places, key=places.__getitem__, reverse=values["use_age"] or values["reverse"])
    totals = accumulate(_known(scope.indices[name], "size_bytes") for name in ordered)
    compare, limit = _COMPARE[values["threshold_behavior"]], values["disk_space"] * GIB
    return {name: compare(total, limit) for name, total in zip(ordered, totals, strict=True)}


def _size(scope: Scope, names: list[str], values: Values) -> Matches:
    figure = "primary_size_bytes" if values["size_behavior"] == "primary" else "size_bytes"
    compare, limit = _COMPARE[values["threshold_behavior"]], values["size_threshold"] * GIB
    return {name: compare(_known(scope.indices[name], figure), limit) for name in scope.opened(names)}


def _shards(scope: Scope, names: list[str], values: Values) -> Matches:
    compare = _COMPARE[values["shard_filter_behavior"]]
    return {name: compare(scope.indices[name].primaries or 1, values["number_of_shards"]) for name in names}


def _alias(scope: Scope, names: list[str], values: Values) -> Matches:
    listed = set(names)
    held = {alias: listed & one.members.keys() for alias, one in read_aliases(scope.cluster).items()}
    missing = [alias for alias in values["aliases"] if "*" not in alias and not held.get(alias)]
    if missing and len(values["aliases"]) > 1:
        scope.notes.append(f"As in Curator, the alias filter matches nothing, as none is in {some(missing)}.")
    is_named = matcher(values["aliases"]).match
    inside = {name for alias, members in held.items() if is_named(alias) for name in members}
    return {name: name in inside and not missing for name in names}


def _allocated(scope: Scope, names: list[str], values: Values) -> Matches:
    key = f"index.routing.allocation.{values['allocation_type']}.{values['key']}"
    if "." in values["key"]:
        scope.notes.append(f"As in Curator, allocated matches nothing, as {values['key']} has a dot.")
        return dict.fromkeys(names, False)
    return {name: scope.setting(name, key) == values["value"] for name in names}


def _forcemerged(scope: Scope, names: list[str], values: Values) -> Matches:
    """Curator adds up the segments of all copies, and allows for replicas that are not assigned."""
    matches = {}
    for batch in batches(scope.opened(names)):
        segments = read_search_segments(scope.cluster, ",".join(batch))
        for name in batch:
            index = scope.indices[name]
            copies = (index.primaries or 1) * (1 + (index.replicas or 0))
            matches[name] = segments.get(name, 0) <= copies * values["max_num_segments"]
    return matches


def _empty(scope: Scope, names: list[str], values: Values) -> Matches:
    return {name: _known(scope.indices[name], "docs") == 0 for name in scope.opened(names)}


def _pattern(scope: Scope, names: list[str], values: Values) -> Matches:
    search = name_expression(values["kind"], values["value"]).search
    return {name: bool(search(name)) for name in names}


def _each(test: Callable[[Scope, str, Values], object]) -> Callable[[Scope, list[str], Values], Matches]:
    return lambda scope, names, values: {name: bool(test(scope, name, values)) for name in names}


_FILTERS: dict[str, Callable[[Scope, list[str], Values], Matches]] = {
    "age": _age,
    "alias": _alias,
    "allocated": _allocated,
    "closed": _each(lambda scope, name, values: scope.indices[name].status == "close"),
    "count": _count,
    "empty": _empty,
    "forcemerged": _forcemerged,
    "ilm": _each(lambda scope, name, values: scope.setting(name, POLICY) is not None),
    "kibana": _each(lambda scope, name, values: name.startswith(".kibana")),
    "opened": _each(lambda scope, name, values: scope.indices[name].status != "close"),
    "pattern": _pattern,
    "period": _period,
    "shards": _shards,
    "size": _size,
    "space": _space,
    "state": _each(lambda scope, name, values: (scope.snapshots or {})[name].state == values["state"]),
}
