"""Turning names and patterns into exact indices. Listing and changing use the same rules."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.errors import EskitError, NotFound, Refused, UsageError, did_you_mean
from eskit.base.text import count, matcher, some
from eskit.base.units import show_size
from eskit.changes.plan import Plan, Target
from eskit.cluster.inference.unseen import GRANT, is_unseen, unseen_note
from eskit.cluster.model.indices import (
    Index,
    read_aliases,
    read_groups,
    read_hidden,
    read_indices,
    read_streams,
    read_write_indices,
)
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.exclusions import exclusions
from eskit.commands.shared.filters import Filters, narrow

SYSTEM_LEFT_OUT = "Left out, system indices (name one to change it)"
Names = Annotated[list[str], "Index names, or patterns with *."]


def split_names(names: Sequence[str]) -> list[str]:
    """Names may also be joined by commas, as in the server's own API."""
    split = [part.strip() for name in names for part in name.split(",")]
    if "" in split:
        raise UsageError("A name is empty.", "Check for a stray comma or an unset shell variable.")
    return split


def select(
    cluster: Reader,
    names: Sequence[str],
    filters: Filters,
    must_match: bool = False,
    tell_hidden: bool = True,
) -> Listing[Index]:
    """The indices by name. A missing one is an error; with `must_match`, so is a pattern with no match."""
    indices = read_indices(cluster)
    named: list[Index] = []
    groups = [named]
    passed_over: set[str] = set()
    for name in split_names(names):
        if "*" in name:
            matches = matcher([name]).match
            found = [index for index in indices.values() if matches(index.name)]
            hidden = set() if filters.hidden else {index.name for index in found if index.hidden}
            groups.append([index for index in found if index.name not in hidden])
            passed_over |= hidden
            if must_match and not groups[-1] and not filters.allow_empty:
                hint = "Hidden or system indices match it: add --hidden." if hidden else ""
                hint = hint or unseen_note(cluster, [name], filters.hidden)
                raise NotFound(f"No index matches '{name}'.", hint or "`eskit index list` shows what exists.")
        elif name in indices:
            named.append(indices[name])
        else:
            error = _not_an_index(cluster, name)
            if not (filters.allow_empty and isinstance(error, NotFound)):
                raise error
    notes: list[str] = []
    if filters.exclude:
        matched = {index.name for group in groups for index in group}
        # A listing can do without the aliases, but a change must know what they protect.
        behind = read_groups(cluster) if must_match else optional(read_groups, cluster) or {}
        excluded, notes = exclusions(split_names(filters.exclude), matched, indices, behind, must_match)
        groups = [[index for index in group if index.name not in excluded] for group in groups]
    rows = narrow(cluster, groups, filters)
    rows.notes += notes
    left_out = passed_over - {index.name for index in named}
    if tell_hidden and left_out:
        rows.notes.append(f"Left out: {count(len(left_out), 'hidden index')} (see --hidden).")
    if filters.max_targets is not None and len(rows) > filters.max_targets:
        message = (
            f"{count(len(rows), 'index')} would be selected, and --max-targets is {filters.max_targets}."
        )
        raise Refused(message, "See them with `eskit index list`, without --max-targets.")
    return rows


def _not_an_index(cluster: Reader, name: str) -> EskitError:
    if alias := (optional(read_aliases, cluster) or {}).get(name):
        return UsageError(
            f"'{name}' is an alias, not an index.", f"Name its indices: {some(alias.members, 5)}."
        )
    if stream := (optional(read_streams, cluster) or {}).get(name):
        hint = f"Name its backing indices: {some(stream.indices, 5)}."
        return UsageError(f"'{name}' is a data stream, not an index.", hint)
    if name[0] == "-":
        return UsageError(f"'{name}' cannot be the name of an index.", "To leave indices out, use --exclude.")
    if is_unseen(cluster, name):
        return EskitError(f"Index {name} exists, but the account may not see it.", GRANT)
    hint = did_you_mean(name, read_indices(cluster), "`eskit index list` shows what exists.")
    return NotFound(f"There is no index named '{name}'.", hint)


def one_index(cluster: Reader, name: str) -> Index:
    if index := read_indices(cluster).get(name):
        return index
    raise _not_an_index(cluster, split_names([name])[0] if not name.strip() else name)


def select_to_change(cluster: Reader, names: Sequence[str], filters: Filters) -> Listing[Index]:
    if not names:
        raise UsageError("No index is named.", "Give at least one name or pattern.")
    if not filters.hidden and any("*" in name for name in names):
        read_hidden(cluster)  # a listing can do without this, but a change must know what is hidden
    names = split_names(names)
    spared = _system_matched_by_accident(cluster, names) if filters.hidden else []
    chosen = select(cluster, names, replace(filters, exclude=[*filters.exclude, *spared]), must_match=True)
    if spared:
        chosen.notes.append(f"{SYSTEM_LEFT_OUT}: {some(spared, 10)}.")
    note = unseen_note(cluster, names, filters.hidden) if cluster.host.logs_in else ""
    if note:
        chosen.notes.append(note)
    return chosen


def _system_matched_by_accident(cluster: Reader, names: Sequence[str]) -> list[str]:
    """The system indices that only a wide pattern matches. `.kibana*` means them, and `*` or `.*` does not."""
    matches = matcher(names).match
    meant = matcher(name for name in names if name[0] == "." and not name.startswith(".*")).match
    system = (name for name, index in read_indices(cluster).items() if index.system)
    return [name for name in system if matches(name) and not meant(name)]


def nothing_selected(selected: Listing[Index]) -> Plan:
    return Plan("No index matches the names and filters.", notes=selected.notes)


def refuse_write_indices(cluster: Reader, indices: Sequence[Index], verb: str) -> None:
    from eskit.commands.shared.write_index_hint import write_index_hint  # a listing starts faster without it

    writers = read_write_indices(cluster, {index.name for index in indices})
    if index := next((index for index in indices if index.name in writers), None):
        message = f"Will not {verb} {index.name}: it is the current write index of {writers[index.name]}."
        raise Refused(message, write_index_hint(cluster, index, writers[index.name]))


def contents(indices: Sequence[Index]) -> str:
    """`1,200 documents, 3.1 MB`."""
    counted = [index for index in indices if index.is_counted or index.docs]
    if not counted:
        return "an unknown number of documents"
    docs, size = sum(index.docs or 0 for index in counted), sum(index.size_bytes or 0 for index in counted)
    held = f"{count(docs, 'document')}, {show_size(size)}"
    return held if all(index.is_counted for index in indices) else f"at least {held}"


def partial_note(indices: Sequence[Index]) -> str:
    red = [index.name for index in indices if index.docs is not None and not index.is_counted]
    return f"Counts are partial, as only started shards are counted: {some(red)} (red)." if red else ""


def named(indices: Sequence[Index]) -> str:
    """`index orders`, `3 indices`."""
    return f"index {indices[0].name}" if len(indices) == 1 else count(len(indices), "index")


def refuse_red(indices: Sequence[Index], verb: str) -> None:
    if red := [index.name for index in indices if index.health == "red"]:
        message = f"The snapshot would be incomplete: a primary shard is missing from {some(red)}."
        raise Refused(message, f"`eskit health report` says why. To {verb} the rest, use --exclude.")


def target_of(index: Index, note: str = "") -> Target:
    state = "system index, " if index.system else ""
    state += "closed, " if index.status == "close" else ""
    state += "red, " if index.health == "red" else ""
    return Target("index", index.name, index.uuid, "; ".join(filter(None, [state + contents([index]), note])))
