"""Looking at lifecycle policies, and at where each index stands in its own."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Annotated, Any

from eskit.base.data import Listing
from eskit.base.errors import EskitError, NotFound, did_you_mean
from eskit.base.secrets import MASK
from eskit.base.text import count, some
from eskit.changes.plan import Risk
from eskit.cluster.inference.expiry import (
    NO_POLICY,
    PHASES,
    Expiry,
    Policy,
    expiry_of,
    read_all_policies,
    retention,
)
from eskit.cluster.model.lifecycle import (
    ILM,
    STREAM,
    Managed,
    NoLifecycle,
    Standing,
    read_managed,
    read_stopped,
)
from eskit.cluster.readers.reader import ODD_DATA, NotCollected, Reader, optional
from eskit.commands.shared.lifecycle import Names, indices_behind, managed_among
from eskit.commands.shared.listing import Limit, first
from eskit.registry.declaration import operation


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


def _standing(cluster: Reader, policies: list[Policy]) -> Standing:
    """Policies are worth listing even when their indices cannot be read."""
    try:
        return read_managed(cluster)
    except EskitError as error:
        if not policies:
            raise
        gap = f"Could not read which indices use the policies. {error.message}"
        return Standing({}, gaps=[] if isinstance(error, NoLifecycle) else [gap])


def _details(policies: list[Policy], standing: Standing) -> list[PolicyDetail]:
    users: dict[tuple[str, str], list[Managed]] = defaultdict(list)
    for one in standing.indices.values():
        users[one.system, one.policy].append(one)
    return [_detail(policy, users[policy.system, policy.name], standing) for policy in policies]


def _detail(policy: Policy, users: list[Managed], standing: Standing) -> PolicyDetail:
    counted = not standing.gaps or bool(users)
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
        definition=_without_webhooks(policy.definition),
    )


def _errors_unknown(standing: Standing, managed: Iterable[Managed]) -> str:
    if not (names := [one.index for one in managed if one.failed is None]):
        return ""
    why = standing.errors_unread.message if standing.errors_unread else "The server does not explain them."
    return f"Whether {some(names)} failed is unknown. {why}"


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
    policies, gaps = read_all_policies(cluster)
    standing = _standing(cluster, policies)
    if gaps and not policies:
        raise EskitError(gaps[0], "`eskit lifecycle explain` shows which policy each index names.")
    rows = [
        PolicyRow(*(getattr(detail, field.name) for field in fields(PolicyRow)))
        for detail in _details(policies, standing)
    ]
    rows.sort(key=lambda row: -(row.index_count or 0))
    gaps += standing.gaps
    if odd := [row.name for row in rows if row.rolls_over is None]:
        gaps.append(f"The definition of {some(odd)} has an unexpected form.")
    if standing.unlisted:
        gaps.append(f"Not counted: {count(standing.unlisted, 'index')}, past ISM's limit.")
    unknown = _errors_unknown(standing, standing.indices.values())
    notes = [f"{count(len(rows), 'policy')}.", _stopped(cluster), *gaps, unknown]
    listing = Listing(rows, notes, {"policies": len(rows)})
    listing.exit_code = int(bool(gaps))
    return first(listing, limit)


@operation(Risk.READ, example="eskit lifecycle show keep-35-days", agent=True)
def lifecycle_show(
    cluster: Reader, name: Annotated[str, "The policy, or a data stream with its own lifecycle."]
) -> PolicyDetail:
    """Show one lifecycle policy: its phases, and the indices that it manages."""
    policies, gaps = read_all_policies(cluster)
    standing = _standing(cluster, policies)
    if named := [policy for policy in policies if policy.name == name]:
        cluster.notices += standing.gaps
        return _details(named, standing)[0]
    if gaps:
        raise EskitError(f"Cannot tell whether there is a policy named '{name}'. {gaps[0]}")
    hint = did_you_mean(name, (one.name for one in policies), "`eskit lifecycle list` shows what exists.")
    raise NotFound(f"There is no lifecycle policy named '{name}'.", hint)


@dataclass(frozen=True)
class Explained:
    name: str
    system: str
    policy: str
    phase: str | None
    action: str | None
    step: str | None
    failed: bool | None  # None: unknown
    status: str  # in a few words, for the table
    message: str | None
    retries: int | None
    expires_at: datetime | None
    expiry_note: str | None
    retrying: bool  # the server is running the failed step again
    overdue: bool


def _status(one: Managed, end: Expiry) -> str:
    where = f" at {one.step}" if one.step else ""
    if end is NO_POLICY:
        return end.note
    if one.retrying:
        return f"failing{where}, retried {count(one.retries or 1, 'time')}: {one.message}"
    if one.failed:
        return f"failed{where}: {one.message}"
    if end.due_since or not end.at:
        return end.note
    return f"expires {end.at:%Y-%m-%d}" + (f"; {end.delay}" if end.delay else "")


def _explained(one: Managed, end: Expiry) -> Explained:
    return Explained(
        name=one.index,
        system=one.system,
        policy=one.policy,
        phase=one.phase,
        action=one.action,
        step=one.step,
        failed=one.policy_missing or end is NO_POLICY or one.failed,
        status=_status(one, end),
        message=one.message or None,
        retries=one.retries,
        expires_at=end.at,
        expiry_note=end.note or None,
        retrying=one.retrying,
        overdue=end.due_since is not None,
    )


@operation(
    Risk.READ, example="eskit lifecycle explain 'logs-*'", agent=True, columns="name policy phase status"
)
def lifecycle_explain(
    cluster: Reader,
    names: Names = (),
    *,
    errors: Annotated[bool, "Only those that are failing or lack their policy."] = False,
    limit: Limit = None,
) -> Listing[Explained]:
    """Show where indices stand in their lifecycle: the step, any error, and when each is deleted."""
    managed, standing = managed_among(cluster, names), read_managed(cluster)
    ends = [expiry_of(cluster, one) for one in managed]
    rows = sorted(map(_explained, managed, ends), key=lambda row: (not row.failed, not row.overdue))
    failing = sum(bool(row.failed) for row in rows)
    unknown = sum(row.failed is None for row in rows)
    delayed = sum(bool(end.delay) and not one.failed for one, end in zip(managed, ends, strict=True))
    # No bundle holds the errors of data stream lifecycle, so one that lacks them has nothing wrong with it.
    blind = unknown and not isinstance(standing.errors_unread, NotCollected)
    incomplete = managed.exit_code or blind or any(end.unknown for end in ends)
    left = sorted(indices_behind(cluster, names) - {one.index for one in managed}) if names else []
    summary = [count(len(managed), "managed index"), f"{failing:,} in error"]
    summary += [f"{delayed:,} held up"] if delayed else []
    summary += [f"{unknown:,} unknown"] if unknown else []
    notes = [
        f"{', '.join(summary)}.",
        f"No policy {'is known to manage' if managed.exit_code else 'manages'} {some(left)}." if left else "",
        _stopped(cluster),
        *managed.notes,
        _errors_unknown(standing, managed),
    ]
    totals = {"managed": len(managed), "failed": failing, "held_up": delayed, "unknown": unknown}
    listing = Listing((row for row in rows if row.failed or not errors), notes, totals)
    listing.exit_code = int(incomplete)
    return first(listing, limit)
