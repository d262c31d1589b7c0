"""Lifecycle policies, and when they delete an index. Every date is the earliest: servers poll, and wait."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from eskit.base.errors import EskitError, NotAvailable, UsageError
from eskit.base.units import from_millis, parse_duration
from eskit.cluster.inference.delays import LATE, delay_of
from eskit.cluster.inference.rollover import read_rollovers
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.ilm import read_ilm_policies
from eskit.cluster.model.indices import read_indices, read_legible_stores
from eskit.cluster.model.lifecycle import read_system
from eskit.cluster.model.managed import ILM, ISM, STREAM, Managed
from eskit.cluster.model.settings import read_index_settings
from eskit.cluster.model.snapshot_policies import plugin_listing
from eskit.cluster.model.stream_lifecycle import has_lifecycle
from eskit.cluster.readers.reader import ODD_DATA, NotCollected, Reader, optional, parser

PHASES = ("hot", "warm", "cold", "frozen", "delete")
NOT_ROLLED_OVER = "not rolled over yet"
_UNTIL_ROLLOVER = (None, "set_priority", "unfollow", "rollover")  # ILM's hot actions, in its fixed order
_A_ROLLOVER = "a rollover"  # stands among ISM's conditions for one that has yet to happen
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
    unknown: bool = False  # what the date follows from could not be read
    due_since: datetime | None = None  # it should have been deleted by now
    delay: str = ""  # what holds it up; the note has this too


KEPT = Expiry(note="its policy never deletes it", never=True)
NO_POLICY = Expiry(note="its policy does not exist", never=True)


@parser
def read_policies(reader: Reader, system: str) -> dict[str, Policy]:
    """One system's, by name. A data stream with a lifecycle is its own policy, and so is its failure store."""
    if system == STREAM:
        stores = read_legible_stores(reader) if read_identity(reader).is_elasticsearch(8, 11) else {}
        found = {name: store.raw["lifecycle"] for name, store in stores.items() if has_lifecycle(store)}
    elif system == ILM:
        found = {name: _definition(entry) for name, entry in read_ilm_policies(reader).items()}
    else:
        found = {entry["_id"]: _definition(entry) for entry in plugin_listing(reader, "ism_policies")}
    return {name: Policy(name, system, definition) for name, definition in sorted(found.items())}


def _definition(entry: Any) -> dict[str, Any]:
    """Empty for an odd entry, which then fails only the indices that use it."""
    found = entry.get("policy") if isinstance(entry, dict) else None
    return found if isinstance(found, dict) else {}


def read_all_policies(reader: Reader) -> tuple[list[Policy], list[str]]:
    """Those of every system that can be read, and a sentence for each that cannot."""
    policies: list[Policy] = []
    gaps = []
    for system in dict.fromkeys((read_system(reader), STREAM)):
        try:
            policies += read_policies(reader, system).values()
        except EskitError as error:
            if isinstance(error, NotCollected) or not isinstance(error, NotAvailable):
                gaps.append(f"Could not read the policies of {system}. {error.message}")
    return sorted(policies, key=lambda policy: policy.name), gaps


def retention(lifecycle: dict[str, Any]) -> str | None:
    """A cluster-wide default or maximum can overrule what the stream asks for."""
    return lifecycle.get("effective_retention") or lifecycle.get("data_retention")


def expiry_of(reader: Reader, one: Managed) -> Expiry:
    """When the policy would delete it, and what holds that up."""
    end = _by_policy(reader, one)
    due_since = end.at if end.at and reader.now - end.at > LATE else None
    delay = "" if end is NO_POLICY else delay_of(reader, one, late=due_since is not None)
    if not delay:
        return end
    overdue = f"overdue since {due_since:%Y-%m-%d}" if due_since else ""
    note = "; ".join(filter(None, (overdue, delay, end.note)))
    return replace(end, at=None if one.paused_by else end.at, note=note, due_since=due_since, delay=delay)


def expiry_under(reader: Reader, one: Managed, definition: dict[str, Any]) -> Expiry:
    """When an ILM policy would delete it, if this were the policy's definition."""
    index = read_indices(reader).get(one.index)
    aged_from = one.aged_from or (index.created_at if index else None)
    return _by_policy(reader, replace(one, own_policy=definition, policy_missing=False, aged_from=aged_from))


def _by_policy(reader: Reader, one: Managed) -> Expiry:
    if one.odd:
        return Expiry(note="the server's entry for it has an unexpected form", unknown=True)
    if one.system == ILM and one.policy_missing:
        return NO_POLICY
    # An index keeps the definition of the phase that it is in, whatever the policy has become since.
    if one.action == "delete":
        return Expiry(one.phase_since or reader.now)
    try:
        definition = one.own_policy
        if not definition:
            policies = optional(read_policies, reader, one.system)
            if policies is None:
                return Expiry(note="its policy could not be read", unknown=True)
            if one.policy not in policies:
                return NO_POLICY
            definition = policies[one.policy].definition
        if one.system == ILM:
            return _by_ilm(one, definition["phases"])
        if one.system == ISM:
            return _by_ism(reader, one, definition)
        return _by_stream(reader, one, definition)
    except UsageError:  # such as 999999d, written for "never"; one odd policy must not hide the others
        return Expiry(note="its policy has an age that is out of range")
    except EskitError as error:
        return Expiry(note=f"its date could not be read. {error.message.rstrip('.')}", unknown=True)
    except ODD_DATA:
        return Expiry(note="its policy has an unexpected form", unknown=True)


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
    kept = retention(lifecycle)
    if not kept:
        return KEPT
    if one.index == read_legible_stores(reader)[one.policy].write_index:
        return Expiry(note=NOT_ROLLED_OVER)
    settings = read_index_settings(reader).get(one.index, {})
    start = from_millis(settings.get("index.lifecycle.origination_date")) or one.aged_from
    if not start:
        return Expiry(note="the time of its rollover could not be read", unknown=True)
    return Expiry(start + parse_duration(kept))


def ism_deletes(state: dict[str, Any]) -> bool:
    return any("delete" in action for action in state.get("actions", ()))


def _by_ism(reader: Reader, one: Managed, policy: dict[str, Any]) -> Expiry:
    """Follow the transitions that time alone brings about, as the plugin would."""
    states = {state["name"]: state for state in policy["states"]}
    if one.finished or not any(map(ism_deletes, states.values())):
        return KEPT
    index = read_indices(reader).get(one.index)
    created = one.aged_from or (index.created_at if index else None)
    name = one.phase or policy["default_state"]
    entered = one.phase_since or reader.now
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
            conditions = transition.get("conditions") or {"min_state_age": "0"}
            kind, value = next(iter(conditions.items()))  # ISM allows only one
            if kind not in _AGES:
                others.append(kind)
                continue
            start = created if kind == "min_index_age" else entered
            if kind == "min_rollover_age":
                start = read_rollovers(reader).get(one.index)
                if not start:
                    others.append(_A_ROLLOVER)
            if start:
                timed.append((max(start + parse_duration(value), entered), transition["state_name"]))
        if not timed:
            break
        # Of several that are met at a run, the plugin takes the first in the list.
        entered, name = min(timed, key=lambda found: max(found[0], reader.now))
    if not others:
        return KEPT
    if others == [_A_ROLLOVER]:
        return Expiry(note=NOT_ROLLED_OVER)
    return Expiry(note=f"depends on {others[0]}")
