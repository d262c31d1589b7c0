"""Which fixes would undo what somebody meant. `health fix --yes` leaves those to a person."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from eskit.base.text import some
from eskit.base.units import show_time
from eskit.changes import journal
from eskit.changes.journal import Entry
from eskit.changes.plan import Call, Check
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.indices import read_aliases, read_indices
from eskit.cluster.model.settings import LIFECYCLE_SETTINGS, read_cluster_settings, read_index_settings
from eskit.cluster.readers.reader import Reader, optional
from eskit.health.finding import Finding
from eskit.health.unfinished import read_unfinished

CLOSED = "closed"  # stands among an index's settings for its state
WRITE_BLOCK = "index.blocks.write"
# The server never sets these by itself.
BY_HAND = {
    "cluster.blocks.read_only",
    "cluster.blocks.read_only_allow_delete",
    "cluster.routing.allocation.enable",
    "action.auto_create_index",
    "index.routing.allocation.enable",
    "index.blocks.read_only",
    "index.blocks.read",
    "index.blocks.metadata",
}
DRAIN = "cluster.routing.allocation.exclude."


class Property(NamedTuple):
    """One thing that a change can set."""

    kind: str  # cluster, index or alias
    name: str = ""
    key: str = ""


def mark_meant(reader: Reader, findings: Sequence[Finding]) -> list[Finding]:
    """The findings, each with what `health fix --yes` may still do for it, and why no more."""
    spots = [list(_spots_of(finding)) if finding.automatic else [] for finding in findings]
    reasons = _from_history(reader, {spot for own in spots for spot in own})
    marked = []
    for finding, own in zip(findings, spots, strict=True):
        meant = {}
        for spot in own:
            why = reasons.get(spot) or _by_hand(reader, spot, finding)
            if why:
                meant[spot] = why
        marked.append(_leaving(finding, meant) if meant else finding)
    return marked


def _spots_of(finding: Finding) -> Iterator[Property]:
    """What its fix would change, or overrule."""
    for call in finding.fix:
        given = call.arguments
        keys = [*given.get("reset", ()), *(one.partition("=")[0] for one in given.get("setting", ()))]
        match call.operation:
            case "cluster set":
                yield from (Property("cluster", key=key) for key in keys)
            case "index set":
                keys += finding.index_settings
                yield from (Property("index", name, key) for name in given["names"] for key in keys)
            case "index open":
                yield from (Property("index", name, CLOSED) for name in given["names"])
            case "alias set":
                yield Property("alias", given["alias"])


def _by_hand(reader: Reader, spot: Property, finding: Finding) -> str:
    only_a_person = f"only a person could have set {spot.key}"
    if spot.key in BY_HAND:
        return only_a_person
    if spot.key == WRITE_BLOCK:
        own = (optional(read_index_settings, reader) or {}).get(spot.name, {})
        return "" if any(own.get(key) for key in LIFECYCLE_SETTINGS) else only_a_person
    # A drain may cost a replica for a while, and nobody means it to leave an index red.
    is_drain = spot.key.startswith(DRAIN) and finding.severity != "critical"
    return "somebody may be draining that node" if is_drain else ""


def _from_history(reader: Reader, spots: set[Property]) -> dict[Property, str]:
    identity = optional(read_identity, reader)
    if not (spots and identity and identity.uuid):
        return {}
    reasons: dict[Property, str] = {}
    for entry in read_unfinished(reader):
        if not entry.unsent:
            continue
        indices = _same_indices(reader, entry)
        why = f"the unfinished change {entry.intent.id} holds it ({entry.intent.plan.summary})"
        reasons |= {
            spot: why
            for spot in spots
            if spot.kind == "index" and spot.name in indices and _holds(entry, spot)
        }
    unexplained = spots - reasons.keys()
    for entry in journal.entries(cluster_uuid=identity.uuid):
        for spot, written in _written_by(entry):
            if spot not in unexplained:
                continue
            unexplained.remove(spot)  # the last change of it decides
            is_same = spot.kind != "index" or spot.name in _same_indices(reader, entry)
            if is_same and not entry.intent.origin.finding and written.stands(reader, spot):
                intent = entry.intent
                reasons[spot] = (
                    f"{intent.user} did this on {show_time(intent.started_at)} (change {intent.id})"
                )
        if not unexplained:
            break
    return reasons


def _holds(entry: Entry, spot: Property) -> bool:
    """Whether an unfinished job has set this on an index, or a step that is left relies on it."""
    if any(written == spot and value.value for written, value in _written_by(entry)):
        return True
    for step in entry.unsent:
        if step.guard is None:
            continue
        given = step.guard.arguments
        if step.guard.name in ("retire.frozen", "retire.backed_up") and spot.name in given["uuids"]:
            # A flood-stage block counts only for as long as no setting of the index changes.
            if spot.key == WRITE_BLOCK or spot.name in given["flooded"]:
                return True
        elif step.guard.name == "copies.can_hand_over" and spot.name in given["sources"]:
            if spot.key == WRITE_BLOCK:
                return True
        elif step.guard.name == "drill.replaceable" and spot.name in given["old"] and spot.key == CLOSED:
            return True
    return False


def _same_indices(reader: Reader, entry: Entry) -> set[str]:
    """Those of the change's indices that are still there. One that it created has no UUID in its plan."""

    def find() -> set[str]:
        indices = optional(read_indices, reader) or {}
        targets = (one for one in entry.intent.plan.targets if one.kind == "index" and one.name in indices)
        return {one.name for one in targets if one.uuid in (None, indices[one.name].uuid)}

    return reader.once((_same_indices, entry.intent.id), find)


@dataclass(frozen=True)
class WrittenValue:
    value: Any

    def stands(self, reader: Reader, spot: Property) -> bool:
        """What cannot be read is taken to stand."""
        if spot.kind == "alias":
            aliases = optional(read_aliases, reader)
            return aliases is None or (spot.name in aliases and aliases[spot.name].members == self.value)
        if spot.key == CLOSED:
            return bool(self.value)  # only a closed index has a fix that opens it
        if spot.kind == "cluster":
            settings = optional(read_cluster_settings, reader)
            layers = [settings.transient, settings.persistent] if settings else None
        else:
            by_index = optional(read_index_settings, reader)
            layers = None if by_index is None else [by_index.get(spot.name, {})]
        return self.value is not None and (
            layers is None or any(one.get(spot.key) == self.value for one in layers)
        )


def _written_by(entry: Entry) -> Iterator[tuple[Property, WrittenValue]]:
    """Last first. A step's check says what it has set."""
    for step in reversed(entry.standing.values()):
        yield from ((spot, WrittenValue(value)) for spot, value in _checked(step.check))
    if "0" in entry.standing:
        yield from _given_at_creation(entry)


def _given_at_creation(entry: Entry) -> Iterator[tuple[Property, WrittenValue]]:
    """The settings that a person chose for an index that the change's first step creates."""
    call, plan = entry.intent.call, entry.intent.plan
    request = plan.steps[0].request
    if call.operation not in ("index create", "index reindex") or not (request and request.body):
        return
    settings = request.body.get("settings", {})
    name, chosen = plan.targets[0].name, set(settings)
    if call.operation == "index reindex":
        # The rest was only carried over from the source.
        name = call.arguments["dest"]
        keys = [one.partition("=")[0].strip() for one in call.arguments.get("setting", ())]
        chosen = {f"index.{key.removeprefix('index.')}" for key in keys}
        chosen |= {one.name for one in plan.diff if one.kind == "setting"}
    # The replica count is a wish for the future, which the fix for too few nodes keeps.
    chosen.discard("index.number_of_replicas")
    for key in chosen & settings.keys():
        value = settings[key]
        as_the_server_has_it = str(value).lower() if isinstance(value, int | float) else value
        yield Property("index", name, key), WrittenValue(as_the_server_has_it)


def _checked(check: Check) -> list[tuple[Property, Any]]:
    given = check.arguments
    match check.name:
        case "settings.on_cluster":
            pairs = [pair for layer in given["values"].values() for pair in layer.items()]
            pairs.sort(key=lambda pair: pair[1] is None)  # a value, before the reset of the other layer
            return [(Property("cluster", key=key), value) for key, value in pairs]
        case "settings.on_indices":
            values = given["values"].items()
            return [(Property("index", name, key), value) for name in given["names"] for key, value in values]
        case "retire.blocked":
            return [(Property("index", name, WRITE_BLOCK), "true") for name in given["uuids"]]
        case "indices.closed" | "indices.started" | "drill.opened":
            return [
                (Property("index", name, CLOSED), check.name == "indices.closed") for name in given["names"]
            ]
        case "aliases.has_members":
            return [(Property("alias", given["alias"]), given["members"])]
    return []


def _leaving(finding: Finding, meant: dict[Property, str]) -> Finding:
    """What is meant on some indices does not hold up the fix of the others."""
    names = {spot.name for spot in meant}
    is_partial = all(spot.kind == "index" for spot in meant)
    rest = without_indices(finding.fix, names) if is_partial else []
    if all(call.operation == "index refresh" for call in rest):
        rest = []
    what = f"{some(sorted(names))} alone" if rest else "this alone"
    why = some(dict.fromkeys(meant.values()), 2)
    left = f"A bare `health fix --yes` leaves {what}: {why}. Naming {finding.id} applies the fix."
    return replace(finding, automatic=bool(rest), unasked_fix=rest, left_because=left)


def without_indices(fix: Sequence[Call], names: set[str]) -> list[Call]:
    calls = []
    for call in fix:
        if "names" not in call.arguments:
            calls.append(call)
        elif rest := [name for name in call.arguments["names"] if name not in names]:
            calls.append(Call(call.operation, call.arguments | {"names": rest}))
    return calls
