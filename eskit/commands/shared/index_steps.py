"""Steps on indices that several operations share."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import Any

from eskit.base.data import to_json
from eskit.base.errors import Refused, UsageError
from eskit.base.sealing import seal
from eskit.base.secrets import mask
from eskit.base.text import some
from eskit.changes.conditions import expect
from eskit.changes.plan import Check, Effect, Impact, Request, Step, batches, path
from eskit.cluster.inference.unseen import GRANT, is_unseen
from eskit.cluster.model.indices import Index, read_aliases, read_indices, read_streams
from eskit.cluster.model.settings import read_states
from eskit.cluster.readers.reader import Reader
from eskit.cluster.readers.unmasked import unmasked
from eskit.commands.shared import index_settings
from eskit.commands.shared.selection import contents
from eskit.outcomes import indices

REPLICAS, EXPAND = "index.number_of_replicas", "index.auto_expand_replicas"
LOCKS = (".blocks.metadata", ".blocks.read_only", ".blocks.read_only_allow_delete")
_BLOCKS = {
    "index.blocks.read": Effect.UNREADABLE,
    "index.blocks.write": Effect.UNWRITABLE,
    "index.blocks.read_only": Effect.UNWRITABLE,
    "index.blocks.read_only_allow_delete": Effect.UNWRITABLE,
}


def in_batches(chosen: Sequence[Index]) -> Iterator[tuple[list[str], list[Index]]]:
    """The server may refuse a system index, and with it a whole request. So each goes alone, and last."""
    by_name = {index.name: index for index in chosen if not index.system}
    for names in batches(by_name):
        yield names, [by_name[name] for name in names]
    for index in chosen:
        if index.system:
            yield [index.name], [index]


def still_the_same(batch: Sequence[Index]) -> Check:
    return expect(indices.unchanged, uuids={index.name: index.uuid for index in batch})


def delete_steps(chosen: Sequence[Index], saved: Container[str] = ()) -> list[Step]:
    """`saved` has those that the plan calls backed up, which is proved again just before they go."""
    steps = []
    for names, batch in in_batches(chosen):
        uuids = {index.name: index.uuid for index in batch}
        held = [name for name in names if name in saved]
        step = Step(
            f"Delete {some(names)}",
            Request("DELETE", path("/{}", names)),
            expect(indices.deleted, uuids=uuids),
            guard=expect(indices.deletable, uuids=uuids, saved=held),
            loses=f"{contents(batch)}, in {some(names)}.",
            impacts=[Impact(Effect.DELETED, names)],
            saved=held,
        )
        steps.append(step)
    return steps


def settings_steps(cluster: Reader, chosen: Sequence[Index], values: dict[str, Any]) -> list[Step]:
    """Set the values (None resets one) where they differ. Indices that had the same values share a step."""
    groups = [[index for index in chosen if index.system is system] for system in (False, True)]
    parts = around_locks(values)
    return [step for group in groups for part in parts for step in _alike_steps(cluster, group, part)]


def around_locks(values: dict[str, Any]) -> list[dict[str, Any]]:
    """The values in the requests that a server accepts, in order.

    Under one of these blocks, it takes only a request that changes one block and nothing else.
    """
    locks = [key for key in values if key.endswith(LOCKS)]
    rest = {key: value for key, value in values.items() if key not in locks}
    lifted = [{key: values[key]} for key in locks if values[key] != "true"]
    placed = [{key: values[key]} for key in locks if values[key] == "true"]
    return [*lifted, *([rest] if rest else []), *placed]


def _alike_steps(cluster: Reader, chosen: Sequence[Index], values: dict[str, Any]) -> list[Step]:
    states = read_states(unmasked(cluster), [index.name for index in chosen])
    alike: dict[str, tuple[dict[str, Any], list[Index]]] = defaultdict(lambda: ({}, []))
    for index in chosen:
        now = states[index.name].settings if index.name in states else {}
        previous = {
            key: now.get(key)
            for key, value in values.items()
            if index_settings.as_text(now.get(key)) != index_settings.as_text(value)
        }
        if EXPAND in previous and now.get(EXPAND, "false") == "false":
            # Expanding rewrites the replica count, so undoing it must put that back too.
            previous.setdefault(REPLICAS, now.get(REPLICAS))
        if previous:
            alike[to_json(previous)][0].update(previous)
            alike[to_json(previous)][1].append(index)
    steps = []
    for previous, group in alike.values():
        wanted = {key: values[key] for key in previous if key in values}
        for names, batch in in_batches(group):
            undo = _settings_step(names, batch, previous, wanted)
            steps.append(replace(_settings_step(names, batch, wanted, previous), undo=undo))
    return steps


def _settings_step(
    names: list[str], batch: list[Index], values: dict[str, Any], previous: dict[str, Any]
) -> Step:
    sealed = seal(values)
    blocked = [effect for key, effect in _BLOCKS.items() if values.get(key) == "true"]
    drops_replicas = values.get(REPLICAS) == "0" or re.fullmatch("0+-0+", str(values.get(EXPAND)))
    return Step(
        f"{describe_values(values)} on {some(names)}",
        Request("PUT", path("/{}/_settings", names), sealed),
        expect(index_settings.on_indices, names=names, values=sealed),
        guard=still_the_same(batch),
        previous=mask(previous),
        loses=f"Every replica of {some(names)}: one failed disk then loses data." if drops_replicas else "",
        impacts=[Impact(effect, names) for effect in blocked],
    )


def describe_values(values: dict[str, Any]) -> str:
    parts = (
        f"reset {k}" if v is None else f"set {k} to {index_settings.shown(k, v)}" for k, v in values.items()
    )
    text = ", ".join(parts)
    return text[0].upper() + text[1:]


def check_new_name(cluster: Reader, name: str, inherited: bool = False) -> None:
    """Refuse a name that an index cannot have, or that something has already.

    The server accepts tabs and line breaks. They are a slip, unless the name is inherited from a snapshot.
    """
    rules = {
        "must not be empty": not name,
        "must be lower case": name != name.lower(),
        "must not start with -, _ or +": name[:1] in ("-", "_", "+"),
        'must not hold a space or any of \\ / * ? " < > | , # :': re.search(r'[ \\/*?"<>|,#:]', name),
        "must not hold a tab or a line break": not inherited and re.search(r"\s", name),
        "must be at most 255 bytes long": len(name.encode(errors="replace")) > 255,
    }
    if broken := next((rule for rule, is_broken in rules.items() if is_broken), None):
        raise UsageError(f"'{name}' cannot be the name of an index: it {broken}.", "Choose another name.")
    if holder := holder_of(cluster, name):
        raise Refused(f"There is already {holder} named {name}.", "Choose another name.")


def holder_of(cluster: Reader, name: str) -> str | None:
    """What has this name. Indices, aliases and data streams share one set of names."""
    if name in read_indices(cluster):
        return "an index"
    if name in read_aliases(cluster):
        return "an alias"
    if is_unseen(cluster, name):
        raise Refused(f"There is already an index named {name}, which the account may not see.", GRANT)
    return "a data stream" if name in read_streams(cluster) else None
