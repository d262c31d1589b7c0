"""Aliases. Each change is one request, so no client sees it half made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from eskit.base.data import Listing
from eskit.base.errors import NotFound, Refused, UsageError, did_you_mean
from eskit.base.text import matcher, shell_line, some
from eskit.changes.conditions import expect
from eskit.changes.plan import Effect, Impact, Plan, Request, Risk, Step, Target, exact
from eskit.cluster.model.indices import Alias, read_aliases, read_indices
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.index_steps import holder_of
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.selection import ALL, one_index, select_to_change, split_names
from eskit.outcomes.aliases import has_members, have_members
from eskit.registry.declaration import operation

Members = dict[str, dict[str, Any]]
AliasName = Annotated[str, "The alias."]
WRITE = "is_write_index"


@dataclass(frozen=True)
class AliasRow:
    name: str
    index: str
    takes_writes: bool
    filter: dict[str, Any] | None
    index_routing: str | None
    search_routing: str | None


@operation(
    Risk.READ, example="eskit alias list 'logs*'", agent=True, columns="name index takes_writes filter"
)
def alias_list(
    cluster: Reader,
    names: Annotated[Sequence[str], "Alias names, or patterns with *. Default: all."] = (),
    *,
    hidden: Annotated[bool, "Let patterns match hidden and system aliases."] = False,
    limit: Limit = None,
) -> Listing[AliasRow]:
    """List aliases, with the indices behind each and the one that takes its writes."""
    patterns = split_names(names) or ["*"]
    for name in patterns:
        if "*" not in name:
            _existing(cluster, name)
    wanted = matcher(patterns).match
    rows = []
    for name, alias in read_aliases(cluster).items():
        head = alias.write_index
        rows += [
            AliasRow(
                name, index, index == head, *map(member.get, ("filter", "index_routing", "search_routing"))
            )
            for index, member in alias.members.items()
            if wanted(name)
            and (hidden or name in patterns or not (name[0] == "." or member.get("is_hidden")))
        ]
    return first(Listing(rows, [] if rows else ["No alias matches."]), limit)


@operation(Risk.MODIFY, example="eskit alias set orders orders-v2 --move", agent=True)
def alias_set(
    cluster: Reader,
    alias: AliasName,
    names: Annotated[Sequence[str], "Indices to add, by name or pattern."] = (),
    *,
    write_index: Annotated[str | None, "The index that takes the writes. It is added if need be."] = None,
    move: Annotated[bool, "Take the alias off all other indices, in the same request."] = False,
) -> Plan:
    """Add indices to an alias, move it atomically, or choose its write index.

    Members keep their filter and routing, and new ones get those of the others.
    """
    exact(alias)
    if not (names or write_index):
        raise UsageError("No index is named.", "Name the indices to add, or give --write-index.")
    found = read_aliases(cluster).get(alias)
    if not found and (holder := holder_of(cluster, alias)):
        raise Refused(f"There is already {holder} named {alias}.", "Choose another name.")
    before = found.members if found else {}
    chosen = [index.name for index in select_to_change(cluster, names, ALL)] if names else []
    if write_index is not None:
        chosen.append(one_index(cluster, write_index).name)
    after = {} if move else dict(before)
    shared = _shared(alias, before) if set(chosen) - before.keys() else {}
    after |= {name: before.get(name, shared) for name in chosen}
    head = found.declared_write_index if found else None
    if head and head not in after and not write_index:
        if len(after) > 1:
            raise Refused(f"The move would leave {alias} with no write index.", "Add --write-index INDEX.")
        write_index = chosen[0]
    if write_index:
        if head in after:
            after[head] = after[head] | {WRITE: False}
        after[write_index] = after[write_index] | {WRITE: True}
    return _plan(cluster, alias, before, after, [f"New members get its {some(shared)}."] if shared else [])


@operation(Risk.MODIFY, example="eskit alias remove logs logs-000001", agent=True)
def alias_remove(
    cluster: Reader,
    alias: AliasName,
    names: Annotated[Sequence[str], "The indices to take out, by name or pattern. Default: all."] = (),
) -> Plan:
    """Take indices out of an alias, or remove the alias. The indices and their documents stay."""
    found = _existing(cluster, alias)
    patterns = split_names(names) or ["*"]
    for pattern in patterns:
        if not any(map(matcher([pattern]).match, found.members)):
            raise NotFound(f"No index of {alias} matches '{pattern}'.", f"It has {some(found.members, 5)}.")
    leaving = matcher(patterns).match
    after = {name: member for name, member in found.members.items() if not leaving(name)}
    if after and (head := found.declared_write_index) and head not in after:
        hint = f"Choose another first: `{shell_line('eskit alias set --write-index INDEX', alias)}`."
        raise Refused(f"Will not take out {head}: it is the write index of {alias}.", hint)
    return _plan(cluster, alias, found.members, after, [])


def _existing(cluster: Reader, name: str) -> Alias:
    aliases = read_aliases(cluster)
    if name not in aliases:
        hint = did_you_mean(name, aliases, "`eskit alias list` shows what exists.")
        raise NotFound(f"There is no alias named '{name}'.", hint)
    return aliases[name]


def _shared(alias: str, members: Members) -> dict[str, Any]:
    """A new member without the others' filter would show documents that the alias is meant to hide."""
    options = [{key: value for key, value in member.items() if key != WRITE} for member in members.values()]
    if any(other != options[0] for other in options):
        message = (
            f"The indices of {alias} differ in filter or routing, so eskit cannot tell what a new one needs."
        )
        raise Refused(message, "Add it through the server's _aliases API.")
    return options[0] if options else {}


def _plan(cluster: Reader, alias: str, before: Members, after: Members, notes: list[str]) -> Plan:
    if before == after:
        return Plan(f"Alias {alias} is already so.")
    if before and after and Alias(alias, before).write_index and not Alias(alias, after).write_index:
        notes.append(f"{alias} will have no write index, so writes through it will fail. See --write-index.")
    indices = read_indices(cluster)
    changed = sorted(name for name in before | after if before.get(name) != after.get(name))
    if closed := [
        name for name in changed if name in after and name in indices and indices[name].status == "close"
    ]:
        notes.append(f"Searches through {alias} will fail while {some(closed)} is closed.")
    targets = [Target("index", name, indices[name].uuid) for name in changed if name in indices]
    step = replace(alias_step(alias, before, after), undo=alias_step(alias, after, before))
    return Plan(step.summary, [Target("alias", alias), *targets], [step], notes)


def alias_step(alias: str, before: Members, after: Members) -> Step:
    gone = [name for name in before if name not in after]
    put = {name: member for name, member in after.items() if before.get(name) != member}
    parts = {
        "remove": gone,
        "add": [name for name in put if name not in before],
        "write to": [name for name in put if put[name].get(WRITE)],
    }
    said = "; ".join(f"{verb} {some(names)}" for verb, names in parts.items() if names)
    return Step(
        f"Alias {alias}: {said or f'stop writing to {some(put)}'}",
        Request("POST", "/_aliases", {"actions": _actions(alias, before, after)}),
        expect(has_members, alias=alias, members=after),
        guard=expect(has_members, alias=alias, members=before),
        previous={name: before.get(name) for name in (*gone, *put)},
        impacts=[] if after else [Impact(Effect.ALIAS_REMOVED, [alias])],
    )


def aliases_step(before: dict[str, Members], after: dict[str, Members]) -> Step:
    """One request for several aliases, each with its members before and after."""
    steps = {alias: alias_step(alias, before[alias], after[alias]) for alias in before}
    if len(steps) == 1:
        return steps.popitem()[1]
    actions = [action for alias in before for action in _actions(alias, before[alias], after[alias])]
    return Step(
        ". ".join(step.summary for step in steps.values()),
        Request("POST", "/_aliases", {"actions": actions}),
        expect(have_members, aliases=after),
        guard=expect(have_members, aliases=before),
        previous={alias: step.previous for alias, step in steps.items()},
        impacts=[impact for step in steps.values() for impact in step.impacts],
    )


def _actions(alias: str, before: Members, after: Members) -> list[dict[str, Any]]:
    actions = [{"remove": {"index": name, "alias": alias}} for name in before if name not in after]
    for name, member in after.items():
        if before.get(name) != member:
            actions.append({"add": {"index": name, "alias": alias, **member}})
    return actions
