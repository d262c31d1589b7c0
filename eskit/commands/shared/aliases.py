"""Aliases. Each change is one request, so no client sees it half made."""

from dataclasses import replace
from typing import Annotated, Any

from eskit.base.errors import NotFound, did_you_mean
from eskit.base.text import some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Effect, Impact, Plan, Step, Target
from eskit.cluster.model.indices import Alias, read_aliases, read_indices
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request

Members = dict[str, dict[str, Any]]
AliasName = Annotated[str, "The alias."]
IS_WRITE_INDEX = "is_write_index"


def one_alias(cluster: Reader, name: str) -> Alias:
    aliases = read_aliases(cluster)
    if name not in aliases:
        hint = did_you_mean(name, aliases, "`eskit alias list` shows what exists.")
        raise NotFound(f"There is no alias named '{name}'.", hint)
    return aliases[name]


def alias_plan(cluster: Reader, alias: str, before: Members, after: Members, notes: list[str]) -> Plan:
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
        "write to": [name for name in put if put[name].get(IS_WRITE_INDEX)],
    }
    said = "; ".join(f"{verb} {some(names)}" for verb, names in parts.items() if names)
    return Step(
        f"Alias {alias}: {said or f'stop writing to {some(put)}'}",
        Request("POST", "/_aliases", {"actions": _actions(alias, before, after)}),
        expect(alias_has_members, alias=alias, members=after),
        guard=expect(alias_has_members, alias=alias, members=before),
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
        expect(aliases_have_members, aliases=after),
        guard=expect(aliases_have_members, aliases=before),
        previous={alias: step.previous for alias, step in steps.items()},
        impacts=[impact for step in steps.values() for impact in step.impacts],
    )


def writes_left_behind(cluster: Reader, undo: Step) -> list[str]:
    """A note for each alias from which the undoing of an alias change takes the index that has its writes."""
    by_members_alone = undo.guard and undo.guard.name in ("aliases.has_members", "aliases.have_members")
    if not (by_members_alone and undo.request and undo.request.body):
        return []  # the guard of a reindex proves that there are no such writes
    aliases = read_aliases(cluster)
    notes = []
    for action in undo.request.body["actions"]:
        if "remove" not in action:
            continue
        name = action["remove"]["alias"]
        index = action["remove"]["index"]
        if name in aliases and aliases[name].write_index == index:
            notes.append(
                f"Documents written through {name} since the change stay in {index}, and drop out of the alias."
            )
    return notes


def _actions(alias: str, before: Members, after: Members) -> list[dict[str, Any]]:
    actions = [{"remove": {"index": name, "alias": alias}} for name in before if name not in after]
    for name, member in after.items():
        if before.get(name) != member:
            actions.append({"add": {"index": name, "alias": alias, **member}})
    return actions


@condition("aliases.has_members")
def alias_has_members(
    reader: Reader, reply: Reply, alias: str, members: dict[str, dict[str, Any]]
) -> Verdict:
    """These indices and no others, each with its filter, routing and write flag."""
    found = read_aliases(reader).get(alias)
    now = found.members if found else {}
    if differing := sorted(name for name in now | members if now.get(name) != members.get(name)):
        return Verdict("absent", f"Alias {alias} is not as expected on {some(differing)}.")
    return Verdict("done")


@condition("aliases.have_members")
def aliases_have_members(
    reader: Reader, reply: Reply, aliases: dict[str, dict[str, dict[str, Any]]]
) -> Verdict:
    verdicts = (alias_has_members(reader, reply, alias, members) for alias, members in aliases.items())
    return next((verdict for verdict in verdicts if verdict.state != "done"), Verdict("done"))
