"""Whether the server's snapshot policies run, and succeed."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

from eskit.base.text import some
from eskit.base.units import show_time
from eskit.changes.plan import Call
from eskit.cluster.model.snapshot_policies import (
    SLM,
    SnapshotPolicy,
    read_odd_policies,
    read_slm_mode,
    read_snapshot_policies,
)
from eskit.cluster.model.snapshots import Backups
from eskit.cluster.readers.reader import Reader
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding


def _slm_mode(reader: Reader) -> str:
    """Without an SLM policy the mode does not matter, so it is not read."""
    needed = any(policy.system == SLM for policy in read_snapshot_policies(reader))
    return read_slm_mode(reader) if needed else "RUNNING"


Policies = Annotated[list[SnapshotPolicy], read_snapshot_policies]
OddPolicies = Annotated[list[str], read_odd_policies]
Mode = Annotated[str, _slm_mode]


@check(
    "snapshot schedule",
    {"backups.policy-stopped": "SLM is stopped and has policies, or a snapshot management policy is off."},
)
def snapshot_schedule(
    policies: Policies, mode: Mode, now: facts.Now, backups: facts.Backups | None = None
) -> Iterator[Finding]:
    if mode != "RUNNING":
        yield _stopped("SLM", f"SLM's operation_mode is {mode}.", policies, {}, backups, now)
    for policy in policies:
        if not policy.enabled:
            cause = "It has enabled = false."
            yield _stopped(f"Policy {policy.name}", cause, [policy], {"policy": policy.name}, backups, now)


def _stopped(
    what: str,
    cause: str,
    policies: list[SnapshotPolicy],
    arguments: dict[str, str],
    backups: Backups | None,
    now: datetime,
) -> Finding:
    deletes = any(
        not backups or policy.repo in backups.unreadable or policy.expired(backups.snapshots, now)
        for policy in policies
        if policy.expire_after or policy.max_count
    )
    return Finding(
        "backups.policy-stopped",
        "warning",
        f"{what} is stopped, so no snapshot goes to {some(dict.fromkeys(one.repo for one in policies))}",
        cause,
        [policy.name for policy in policies],
        {"last_success_at": {policy.name: policy.last_success_at for policy in policies}},
        [Call("lifecycle start", {"snapshots": True, **arguments})],
        "Once started, its retention deletes the snapshots that have expired meanwhile." if deletes else "",
        automatic=not deletes,
    )


@check(
    "snapshot policies",
    {
        "backups.policy-failing": "A snapshot policy's last run failed, or its repository is missing or read-only."
    },
)
def snapshot_policies(
    policies: Policies, odd: OddPolicies, backups: facts.Backups | None = None
) -> Iterator[Finding]:
    if odd:
        summary = f"Snapshot policy {some(odd)} could not be checked"
        yield Finding(
            "backups.policy-failing", "unknown", summary, "The server's entry has an unexpected form.", odd
        )
    for policy in policies:
        unusable = _why_unusable(policy.repo, backups) if backups else ""
        if not policy.enabled or not (policy.failing or unusable):
            continue
        succeeded = policy.last_success_at
        said = f"The server says: {policy.failure.rstrip('.')}." if policy.failing and policy.failure else ""
        can_run = (
            policy.system == SLM and not unusable and not (backups and policy.repo in backups.unreadable)
        )
        yield Finding(
            "backups.policy-failing",
            "warning",
            f"Snapshot policy {policy.name} {'is failing' if policy.failing else 'cannot succeed'}"
            + (f"; it last succeeded on {show_time(succeeded)}" if succeeded else ""),
            f"{unusable} {said}".strip() or "The server gives no reason.",
            [policy.name, policy.repo],
            {"last_success_at": succeeded, "last_failure_at": policy.last_failure_at},
            [Call("snapshot run-policy", {"name": policy.name})] if can_run else [],
            "Register a writable repository with `eskit repo create`, or point the policy at one."
            if unusable
            else "Remove the cause first, or the next run fails too.",
        )


def _why_unusable(name: str, backups: Backups) -> str:
    if name not in backups.repositories:
        return f"Its repository, {name}, is not registered."
    return f"Its repository, {name}, is readonly." if backups.repositories[name].read_only else ""
