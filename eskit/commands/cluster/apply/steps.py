"""Putting or deleting one definition, and seeing that it took effect."""

from dataclasses import replace
from typing import Any

from eskit.base.errors import Refused
from eskit.base.sealing import seal, unseal
from eskit.base.text import some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Step
from eskit.cluster.model.definitions import KINDS, Key, read_definitions, read_kind
from eskit.cluster.readers.reader import Reader
from eskit.cluster.readers.unmasked import unmasked
from eskit.cluster.requests import Request, path
from eskit.commands.cluster.apply.dependencies import refuse_used
from eskit.commands.cluster.apply.retention import outlook
from eskit.commands.shared.definitions.differences import differences


def definition_step(key: Key, before: Any, after: Any, due: list[str] | None) -> Step:
    """None is a definition that is absent. `due` is what the plan says a policy deletes; None is unknown."""
    step = _step(key, before, after, due, spares_used=True)
    # An undo's guards are all asked before its first step, when what the job made is still in use.
    return replace(step, undo=_step(key, after, before, [], spares_used=False))


def _step(key: Key, before: Any, after: Any, due: list[str] | None, spares_used: bool) -> Step:
    kind, name = key
    verb = "Create" if before is None else "Delete" if after is None else "Replace"
    before, after = seal(before), seal(after)
    guard = expect(
        may_replace, kind=kind, name=name, before=before, after=after, due=due, spares_used=spares_used
    )
    return Step(
        f"{verb} {kind} {name}",
        Request("DELETE" if after is None else "PUT", path(KINDS[kind].path or "", name), after),
        expect(definition_is, kind=kind, name=name, body=after),
        guard=guard,
        repeatable=True,
    )


@condition("definition.is")
def definition_is(reader: Reader, reply: Reply, kind: str, name: str, body: Any) -> Verdict:
    present = read_kind(unmasked(reader), kind).get(name)
    rows = differences(kind, name, unseal(body), present)
    if not rows:
        return Verdict("done")
    if present is None or body is None:
        return Verdict("absent", f"The {kind} {name} {'does not exist' if body else 'exists'}.")
    fields = some(str(row.field) for row in rows)
    if (reply or {}).get("acknowledged") and all(row.change == "added" for row in rows):
        return Verdict("done", f"The server filled in {fields}. Add that to the file, or it shows as drift.")
    return Verdict("absent", f"The {kind} {name} differs in {fields}.")


@condition("definition.may_replace")
def may_replace(
    reader: Reader,
    reply: Reply,
    kind: str,
    name: str,
    before: Any,
    after: Any,
    due: list[str] | None,
    spares_used: bool,
) -> Verdict:
    """Nobody has edited it since the plan, and the change loses no more than the plan said."""
    unchanged = definition_is(reader, None, kind, name, before)
    if unchanged.state != "done":
        return Verdict("failed", f"It has been edited since, and that edit would be lost. {unchanged.detail}")
    if after is None:
        try:
            refuse_used(reader, [(kind, name)], _others(reader, (kind, name)) if spares_used else {})
        except Refused as error:
            return Verdict("failed", error.message)
    if due is None:
        return Verdict("done")
    ahead = outlook(reader, kind, name, unseal(before), unseal(after))
    unplanned = [one for one in ahead.newly_due if one not in due]
    if unplanned:
        message = f"The {kind} {name} would then delete {some(unplanned)}, which no plan has shown."
        return Verdict("failed", f"{message} Give that policy to `eskit cluster apply`.")
    return Verdict("done", " ".join(ahead.notes))


def _others(reader: Reader, key: Key) -> dict[Key, Any]:
    return {other: body for other, body in read_definitions(reader).bodies.items() if other != key}
