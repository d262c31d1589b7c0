"""Lifecycle policies, and when they delete an index. Every date is the earliest: servers poll, and wait."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from eskit.cluster.identity import read_identity
from eskit.cluster.indices import Stream, read_indices, read_streams
from eskit.cluster.lifecycle import ILM, ISM, STREAM, Managed, read_system, unmanaged
from eskit.cluster.reader import Reader, parser
from eskit.cluster.settings import read_index_settings
from eskit.cluster.snapshot_policies import plugin_listing
from eskit.errors import NotAvailable, UsageError
from eskit.units import from_millis, parse_duration

PHASES = ("hot", "warm", "cold", "frozen", "delete")
NOT_ROLLED_OVER = "not rolled over yet"
_UNTIL_ROLLOVER = (None, "set_priority", "unfollow", "rollover")  # ILM's hot actions, in its fixed order
_AGES = ("min_index_age", "min_rollover_age", "min_state_age")


@dataclass(frozen=True)
class Policy:
    name: str
    system: str
    definition: dict[str, Any]  # ILM's phases, ISM's states, or a stream's lifecycle


@dataclass(frozen=True)
class Expiry:
    at: datetime | None = None
    note: str = ""  # why there is no date, or what could move it
    never: bool = False


KEPT = Expiry(note="its policy never deletes it", never=True)
NO_POLICY = Expiry(note="its policy does not exist", never=True)


@parser
def read_policies(reader: Reader) -> dict[tuple[str, str], Policy]:
    """By system and name. A data stream with a lifecycle is its own policy."""
    system, found = read_system(reader), []
    try:
        if system == ILM:
            found = [Policy(name, ILM, entry["policy"]) for name, entry in reader.get("ilm_policies").items()]
        elif system == ISM:
            found = [Policy(one["_id"], ISM, one["policy"]) for one in plugin_listing(reader, "ism_policies")]
    except NotAvailable:
        raise unmanaged(reader) from None
    if read_identity(reader).is_elasticsearch(8, 11):
        streams = filter(has_lifecycle, read_streams(reader).values())
        found += [Policy(stream.name, STREAM, stream.raw["lifecycle"]) for stream in streams]
    return {(policy.system, policy.name): policy for policy in sorted(found, key=lambda one: one.name)}


def has_lifecycle(stream: Stream) -> bool:
    return "lifecycle" in stream.raw and stream.raw["lifecycle"].get("enabled", True)


def retention(lifecycle: dict[str, Any]) -> str | None:
    """A cluster-wide default or maximum can overrule what the stream asks for."""
    return lifecycle.get("effective_retention") or lifecycle.get("data_retention")


@parser
def read_rollovers(reader: Reader) -> dict[str, datetime | None]:
    """When each index first rolled over."""
    indices = reader.get("rollovers").get("metadata", {}).get("indices", {})
    times = {
        name: [one["time"] for one in entry.get("rollover_info", {}).values()]
        for name, entry in indices.items()
    }
    return {name: from_millis(min(found)) for name, found in times.items() if found}


def expiry_of(reader: Reader, one: Managed) -> Expiry:
    # An index keeps the definition of the phase that it is in, whatever the policy has become since.
    if one.action == "delete":
        return Expiry(one.phase_since or reader.now)
    policy = read_policies(reader).get((one.system, one.policy))
    definition = one.own_policy or (policy.definition if policy else None)
    if definition is None:
        return NO_POLICY
    try:
        if one.system == ILM:
            return _by_ilm(one, definition["phases"])
        return _by_ism(reader, one, definition) if one.system == ISM else _by_stream(reader, one, definition)
    except UsageError:  # such as 999999d, written for "never"; one odd policy must not hide the others
        return Expiry(note="its policy has an age that is out of range")


def _by_ilm(one: Managed, phases: dict[str, Any]) -> Expiry:
    actions = phases.get("delete", {}).get("actions", {})
    note = "waits for a snapshot" if "wait_for_snapshot" in actions else ""
    if one.phase == "delete" and one.action != "complete" and one.phase_since:
        return Expiry(one.phase_since, note)
    if "delete" not in actions or (one.phase, one.action) == ("delete", "complete"):
        return KEPT
    rolls = "rollover" in phases.get("hot", {}).get("actions", {})
    early = one.phase in (None, "new") or (one.phase == "hot" and one.action in _UNTIL_ROLLOVER)
    if one.action == "rollover" or (rolls and early):
        return Expiry(note=NOT_ROLLED_OVER)
    if not one.aged_from:
        return Expiry(note="ILM has not started on it")
    ahead = PHASES[PHASES.index(one.phase) + 1 :] if one.phase in PHASES else PHASES
    ages = [parse_duration(phases[name].get("min_age", "0")) for name in ahead if name in phases]
    return Expiry(one.aged_from + max(ages, default=timedelta()), note)


def _by_stream(reader: Reader, one: Managed, lifecycle: dict[str, Any]) -> Expiry:
    if not (kept := retention(lifecycle)):
        return KEPT
    if one.index == read_streams(reader)[one.policy].write_index:
        return Expiry(note=NOT_ROLLED_OVER)
    origin = from_millis(
        read_index_settings(reader).get(one.index, {}).get("index.lifecycle.origination_date")
    )
    start = origin or one.aged_from
    return Expiry(start + parse_duration(kept)) if start else Expiry(note="the server gives no date")


def ism_deletes(state: dict[str, Any]) -> bool:
    return any("delete" in action for action in state.get("actions", ()))


def _by_ism(reader: Reader, one: Managed, policy: dict[str, Any]) -> Expiry:
    """Follow the transitions that time alone brings about, as the plugin would."""
    states = {state["name"]: state for state in policy["states"]}
    if one.finished or not any(map(ism_deletes, states.values())):
        return KEPT
    index = read_indices(reader).get(one.index)
    created = one.aged_from or (index.created_at if index else None)
    name, entered = one.phase or policy["default_state"], one.phase_since or reader.now
    seen: set[str] = set()
    others: list[str] = []  # conditions that cannot be foreseen
    while name in states and name not in seen:
        state = states[name]
        rolls = any("rollover" in action for action in state.get("actions", ()))
        past_actions = not seen and one.action == "transition"
        if rolls and not one.rolled_over and not past_actions:
            return Expiry(note=NOT_ROLLED_OVER)
        if ism_deletes(state):
            return Expiry(entered, f"{others[0]} could move it" if others else "")
        seen.add(name)
        timed = []
        for transition in state.get("transitions", ()):
            kind, value = next(iter((transition.get("conditions") or {"min_state_age": "0"}).items()))
            if kind not in _AGES:
                others.append(kind)
                continue
            start = created if kind == "min_index_age" else entered
            if kind == "min_rollover_age" and not (start := read_rollovers(reader).get(one.index)):
                others.append("a rollover")
            if start:
                timed.append((max(start + parse_duration(value), entered), transition["state_name"]))
        if not timed:
            break
        # Of several that are met at a run, the plugin takes the first in the list.
        entered, name = min(timed, key=lambda found: max(found[0], reader.now))
    if not others:
        return KEPT
    return Expiry(note=NOT_ROLLED_OVER if others == ["a rollover"] else f"depends on {others[0]}")
