"""Looking at lifecycle policies, and at where each index stands in its own."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from eskit.cluster.expiry import NO_POLICY, PHASES, Policy, expiry_of, read_policies, retention
from eskit.cluster.lifecycle import ILM, STREAM, read_managed, read_stopped
from eskit.cluster.reader import Reader, optional
from eskit.data import Listing, fields_of
from eskit.errors import NotFound, did_you_mean
from eskit.operations import operation
from eskit.operations.expiring import Names, indices_behind, managed_among
from eskit.operations.listing import Limit, first
from eskit.plan import Risk
from eskit.secrets import MASK
from eskit.text import count, some


@dataclass(frozen=True)
class PolicyRow:
    name: str
    system: str
    index_count: int
    errors: int
    rolls_over: bool
    deletes_after: str | None


@dataclass(frozen=True)
class Phase:
    phase: str
    condition: str  # the age, or other condition
    actions: list[str]


@dataclass(frozen=True)
class PolicyDetail(PolicyRow):
    phases: list[Phase]
    indices: list[str]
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


def _rows(cluster: Reader) -> dict[tuple[str, str], PolicyRow]:
    managed = read_managed(cluster).indices.values()
    uses = Counter((one.system, one.policy) for one in managed)
    errors = Counter((one.system, one.policy) for one in managed if one.failed)
    rows = {}
    for key, policy in read_policies(cluster).items():
        phases = _phases(policy)
        rolls = any("rollover" in phase.actions for phase in phases)
        deletes = next((phase.condition for phase in phases if "delete" in phase.actions), None)
        rows[key] = PolicyRow(policy.name, policy.system, uses[key], errors[key], rolls, deletes)
    return rows


def _without_webhooks(value: Any) -> Any:
    """The address of an ISM notification is itself the secret."""
    if isinstance(value, dict):
        return {
            key: MASK if key == "destination" else _without_webhooks(inner) for key, inner in value.items()
        }
    return [_without_webhooks(inner) for inner in value] if isinstance(value, list) else value


def _stopped(cluster: Reader) -> str:
    stopped = optional(read_stopped, cluster)
    return f"{stopped}: see `eskit lifecycle start`." if stopped else ""


@operation(
    Risk.READ,
    example="eskit lifecycle list",
    agent=True,
    columns="name system index_count errors deletes_after",
)
def lifecycle_list(cluster: Reader, *, limit: Limit = None) -> Listing[PolicyRow]:
    """List lifecycle policies (ILM, ISM, data stream lifecycle), the most used first."""
    rows = sorted(_rows(cluster).values(), key=lambda row: -row.index_count)
    notes = [f"{count(len(rows), 'policy')}.", _stopped(cluster)]
    return first(Listing(rows, notes, {"policies": len(rows)}), limit)


@operation(Risk.READ, example="eskit lifecycle show keep-35-days", agent=True)
def lifecycle_show(
    cluster: Reader, name: Annotated[str, "The policy, or a data stream with its own lifecycle."]
) -> PolicyDetail:
    """Show one lifecycle policy: its phases, and the indices that it manages."""
    policies = read_policies(cluster)
    if not (key := next((key for key in policies if key[1] == name), None)):
        hint = did_you_mean(name, (name for _, name in policies), "`eskit lifecycle list` shows what exists.")
        raise NotFound(f"There is no lifecycle policy named '{name}'.", hint)
    return PolicyDetail(
        **fields_of(_rows(cluster)[key]),
        phases=_phases(policies[key]),
        indices=[
            one.index for one in read_managed(cluster).indices.values() if (one.system, one.policy) == key
        ],
        definition=_without_webhooks(policies[key].definition),
    )


@dataclass(frozen=True)
class Explained:
    name: str
    system: str
    policy: str
    phase: str | None
    action: str | None
    step: str | None
    failed: bool
    status: str  # in a few words, for the table
    message: str | None
    retries: int | None
    expires_at: datetime | None
    expiry_note: str | None


@operation(
    Risk.READ, example="eskit lifecycle explain 'logs-*'", agent=True, columns="name policy phase status"
)
def lifecycle_explain(
    cluster: Reader,
    names: Names = (),
    *,
    errors: Annotated[bool, "Only those that are stuck in an error or lack their policy."] = False,
    limit: Limit = None,
) -> Listing[Explained]:
    """Show where indices stand in their lifecycle: the step, any error, and when each is deleted."""
    managed, rows = managed_among(cluster, names), []
    for one in managed:
        end = expiry_of(cluster, one)
        failed = one.failed or one.policy_missing or end is NO_POLICY
        status = f"expires {end.at:%Y-%m-%d}" if end.at else end.note
        if one.failed:
            status = f"failed{f' at {one.step}' if one.step else ''}: {one.message}"
        if failed or not errors:
            where = (one.index, one.system, one.policy, one.phase, one.action, one.step)
            rows.append(
                Explained(*where, failed, status, one.message or None, one.retries, end.at, end.note or None)
            )
    rows.sort(key=lambda row: not row.failed)
    failing = sum(row.failed for row in rows)
    left = sorted(indices_behind(cluster, names) - {one.index for one in managed}) if names else []
    notes = [
        f"{count(len(managed), 'managed index')}, {failing:,} in error.",
        f"No policy manages {some(left)}." if left else "",
        _stopped(cluster),
        *managed.notes,
    ]
    return first(Listing(rows, notes, {"managed": len(managed), "failed": failing}), limit)
