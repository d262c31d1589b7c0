"""Lifecycle policies, with the indices that each manages."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from eskit.base.errors import EskitError
from eskit.base.text import some
from eskit.cluster.inference.expiry import PHASES, Policy, retention
from eskit.cluster.model.ism import without_webhooks
from eskit.cluster.model.lifecycle import NoLifecycle, read_managed, read_stopped
from eskit.cluster.model.managed import ILM, STREAM, Managed, ManagedIndices
from eskit.cluster.readers.reader import ODD_DATA, Reader, optional


@dataclass(frozen=True)
class PolicyRow:
    name: str
    system: str
    index_count: int | None  # None: unknown, as in the next two
    errors: int | None
    rolls_over: bool | None
    deletes_after: str | None


@dataclass(frozen=True)
class Phase:
    phase: str
    condition: str  # the age, or other condition
    actions: list[str]


@dataclass(frozen=True)
class PolicyDetail(PolicyRow):
    phases: list[Phase]
    indices: list[str] | None
    definition: dict[str, Any]


def _phases(policy: Policy) -> list[Phase]:
    if policy.system == ILM:
        phases = [(name, policy.definition["phases"].get(name)) for name in PHASES]
        return [
            Phase(name, one.get("min_age", "0ms"), list(one.get("actions", ())))
            for name, one in phases
            if one
        ]
    if policy.system == STREAM:
        kept = retention(policy.definition)
        return [Phase("hot", "0ms", ["rollover"]), *([Phase("delete", kept, ["delete"])] if kept else [])]
    states = policy.definition["states"]
    ways: dict[str, list[str]] = {policy.definition["default_state"]: ["the start"]}
    for state in states:
        for way in state.get("transitions", ()):
            conditions = [f"{key} {value}" for key, value in (way.get("conditions") or {}).items()]
            ways.setdefault(way["state_name"], []).extend(conditions or [f"the end of {state['name']}"])
    return [
        Phase(
            state["name"],
            " or ".join(ways.get(state["name"], ["never"])),
            [key for action in state.get("actions", ()) for key in action if key not in ("retry", "timeout")],
        )
        for state in states
    ]


def managed_if_known(cluster: Reader, policies: list[Policy]) -> ManagedIndices:
    """Policies are worth listing even when their indices cannot be read."""
    try:
        return read_managed(cluster)
    except EskitError as error:
        if not policies:
            raise
        gap = f"Could not read which indices use the policies. {error.message}"
        return ManagedIndices({}, gaps=[] if isinstance(error, NoLifecycle) else [gap])


def policy_details(policies: list[Policy], all_managed: ManagedIndices) -> list[PolicyDetail]:
    users: dict[tuple[str, str], list[Managed]] = defaultdict(list)
    for one in all_managed.indices.values():
        users[one.system, one.policy].append(one)
    return [_detail(policy, users[policy.system, policy.name], all_managed) for policy in policies]


def _detail(policy: Policy, users: list[Managed], all_managed: ManagedIndices) -> PolicyDetail:
    counted = not all_managed.gaps or bool(users)
    errors_known = counted and all(one.failed is not None for one in users)
    try:
        phases = _phases(policy)
        rolls_over = any("rollover" in phase.actions for phase in phases)
    except ODD_DATA:
        phases, rolls_over = [], None
    return PolicyDetail(
        name=policy.name,
        system=policy.system,
        index_count=len(users) if counted else None,
        errors=sum(bool(one.failed) for one in users) if errors_known else None,
        rolls_over=rolls_over,
        deletes_after=next((phase.condition for phase in phases if "delete" in phase.actions), None),
        phases=phases,
        indices=[one.index for one in users] if counted else None,
        definition=without_webhooks(policy.definition),
    )


def errors_unknown_note(all_managed: ManagedIndices, managed: Iterable[Managed]) -> str:
    names = [one.index for one in managed if one.failed is None]
    if not names:
        return ""
    why = (
        all_managed.errors_unread.message
        if all_managed.errors_unread
        else "The server does not explain them."
    )
    return f"Whether {some(names)} failed is unknown. {why}"


def stopped_note(cluster: Reader) -> str:
    stopped = optional(read_stopped, cluster)
    return f"{stopped}: see `eskit lifecycle start`." if stopped else ""
