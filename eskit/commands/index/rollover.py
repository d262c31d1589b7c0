"""Starting a new write index behind an alias or a data stream."""

from typing import Annotated, Any

from eskit.base.errors import EskitError, NotFound, Refused, UsageError, did_you_mean
from eskit.base.units import parse_duration, parse_size
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Plan, Risk, Step, Target
from eskit.cluster.inference.rollover import name_obstacle, next_name, stream_obstacle
from eskit.cluster.model.indices import (
    FAILURES,
    Alias,
    Index,
    read_aliases,
    read_indices,
    read_stream_stores,
    read_write_indices,
)
from eskit.cluster.model.settings import read_index_settings
from eskit.cluster.model.templates import read_templates, templates_for
from eskit.cluster.readers.reader import Reader, optional
from eskit.cluster.requests import Request, path
from eskit.commands.shared.index_steps import indices_started
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.new_names import check_new_name
from eskit.commands.shared.selection import contents, one_index
from eskit.registry.declaration import operation


@operation(
    "index rollover", Risk.MODIFY, example="eskit index rollover logs-write --max-size 50GB", agent=True
)
def index_rollover(
    cluster: Reader,
    name: Annotated[str, "The alias or data stream; NAME::failures for a failure store."],
    *,
    new_index: Annotated[str | None, "For an alias: the new index. Default: the next number."] = None,
    max_age: Annotated[str | None, "Only if the write index is this old, such as 7d."] = None,
    max_size: Annotated[str | None, "Only if its primary shards are this large, such as 50GB."] = None,
    max_docs: Annotated[int | None, "Only if it has this many documents."] = None,
) -> Plan:
    """Send an alias's or data stream's writes to a new index. Of several conditions, any one is enough."""
    at_least(1, max_docs=max_docs)
    stream, alias = read_stream_stores(cluster).get(name), read_aliases(cluster).get(name)
    found = stream or alias
    if not found:
        raise _not_rollable(cluster, name)
    if not found.write_index:
        raise Refused(f"Alias {name} has no write index.", "Give it one with `eskit alias set`.")
    old = one_index(cluster, found.write_index)
    if not _is_due(cluster, old, max_age, max_size, max_docs):
        return Plan(f"No condition is met: {old.name} stays the write index ({contents([old])}).")
    notes = _alias_notes(cluster, alias, old.name, new_index) if alias and not stream else []
    if stream and new_index is not None:
        raise UsageError("A data stream names its own indices.", "Leave out --new-index.")
    # A failure store's indices are made without a template.
    templates = optional(read_templates, cluster) if stream and not name.endswith(FAILURES) else None
    why = stream_obstacle(stream, templates) if stream and templates is not None else None
    if why:
        raise Refused(f"{name} cannot roll over: {why}.", "`eskit template list` shows the templates.")
    target = path("/{}/_rollover/{}", name, new_index) if new_index else path("/{}/_rollover", name)
    body = _conditions(max_age, max_size, max_docs)
    summary = f"Roll {name} over from {old.name}"
    if body:
        reached = " or ".join(f"{key}={value}" for key, value in body["conditions"].items())
        summary += f", if it has reached {reached}"
    step = Step(
        summary,
        Request("POST", f"{target}?wait_for_active_shards=0", body),
        expect(rolled_over, name=name, old=old.name),
        guard=expect(writes_to, name=name, index=old.name),
        previous={"write_index": old.name},
    )
    kind = "data stream" if stream else "alias"
    return Plan(f"Roll over {kind} {name}", [Target(kind, name, old.uuid, contents([old]))], [step], notes)


def _conditions(age: str | None, size: str | None, docs: int | None) -> dict[str, Any] | None:
    """The server judges them again, as another rollover may come between eskit's look and its request."""
    conditions: dict[str, Any] = {}
    if age is not None:
        conditions["max_age"] = f"{int(parse_duration(age).total_seconds())}s"
    if size is not None:
        conditions["max_size"] = f"{parse_size(size)}b"
    if docs is not None:
        conditions["max_docs"] = docs
    return {"conditions": conditions} if conditions else None


def _not_rollable(cluster: Reader, name: str) -> EskitError:
    if name in read_indices(cluster):
        writer = read_write_indices(cluster, [name]).get(name)
        hint = f"Name {writer}, which writes to it." if writer else "Name the alias or data stream before it."
        return Refused(f"'{name}' is an index, not an alias or a data stream.", hint)
    known = [*read_aliases(cluster), *read_stream_stores(cluster)]
    hint = did_you_mean(name, known, "`eskit alias list` and `eskit stream list` show what exists.")
    return NotFound(f"There is no alias or data stream named '{name}'.", hint)


def _is_due(cluster: Reader, old: Index, age: str | None, size: str | None, docs: int | None) -> bool:
    met: dict[str, bool | None] = {}
    if age is not None:
        cutoff = cluster.now - parse_duration(age)
        met["age"] = None if old.created_at is None else old.created_at <= cutoff
    if size is not None:
        least = parse_size(size)
        met["size"] = None if old.primary_size_bytes is None else old.primary_size_bytes >= least
    if docs is not None:
        met["document count"] = None if old.docs is None else old.docs >= docs
    if not met or any(met.values()):
        return True
    if unknown := [what for what, answer in met.items() if answer is None]:
        message = f"Cannot tell whether a condition is met: the {unknown[0]} of {old.name} is unknown."
        raise EskitError(message, "It may be closed or red. To roll over anyway, give no condition.")
    return False


def _alias_notes(cluster: Reader, alias: Alias, old: str, new: str | None) -> list[str]:
    settings = read_index_settings(cluster).get(old, {})
    if new is not None:
        check_new_name(cluster, new)
    elif why := name_obstacle(old, settings, read_indices(cluster)):
        raise Refused(f"{alias.name} cannot roll over: {why}.", "Name the new index with --new-index.")
    new = new or next_name(old, settings)
    notes = [f"The new index will be {new}."] if new else []
    templates = optional(read_templates, cluster)
    if templates is not None and not templates_for(templates, new or old):
        notes.append(f"No template matches it, so it gets none of the mappings or settings of {old}.")
    if not alias.declared_write_index:
        notes.append(
            f"{old} is not marked is_write_index, so it leaves the alias: searches will miss its data."
        )
    return notes


def _write_index(reader: Reader, name: str) -> str | None:
    found = read_stream_stores(reader).get(name) or read_aliases(reader).get(name)
    return found.write_index if found else None


@condition("lifecycle.writes_to")
def writes_to(reader: Reader, reply: Reply, name: str, index: str) -> Verdict:
    now = _write_index(reader, name)
    if now == index:
        return Verdict("done")
    return Verdict("failed", f"The write index of {name} is now {now or 'none'}, not {index}.")


@condition("lifecycle.rolled_over")
def rolled_over(reader: Reader, reply: Reply, name: str, old: str) -> Verdict:
    """Writes go to a new index, and that can take them."""
    new = _write_index(reader, name)
    if reply and reply.get("rolled_over") is False:
        if new == old:
            return Verdict(
                "failed", f"The server finds no condition met by {old}, which stays the write index."
            )
        return Verdict(
            "done", f"Another rollover came first, so this one did nothing. {name} writes to {new}."
        )
    if new is None or new == old:
        return Verdict("absent", f"The write index of {name} is {new or 'none'}.")
    verdict = indices_started(reader, reply, [new])
    return Verdict("done", f"{name} now writes to {new}.") if verdict.state == "done" else verdict
