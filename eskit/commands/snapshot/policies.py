"""`eskit snapshot policies`."""

from dataclasses import dataclass, replace

from eskit.base.data import Listing, fields_of
from eskit.base.text import some
from eskit.changes.plan import Risk
from eskit.cluster.model.snapshot_policies import (
    SLM,
    SnapshotPolicy,
    read_odd_policies,
    read_slm_mode,
    read_snapshot_policies,
)
from eskit.cluster.model.snapshots import read_backups
from eskit.cluster.readers.reader import Reader, optional
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class SnapshotPolicyRow(SnapshotPolicy):
    status: str  # ok, failing, stopped, no success yet or unknown


@operation(
    "snapshot policies",
    Risk.READ,
    example="eskit snapshot policies",
    agent=True,
    columns="name repo status last_success_at last_failure_at",
)
def snapshot_policies(cluster: Reader) -> Listing[SnapshotPolicyRow]:
    """List the server's snapshot policies, with their last success and failure."""
    policies = read_snapshot_policies(cluster)
    slm = any(policy.system == SLM for policy in policies)
    mode = optional(read_slm_mode, cluster) if slm else "RUNNING"
    rows = []
    for policy in policies:
        repo_unread = False
        if not policy.last_success_at and policy.system != SLM:
            policy = _with_last_success(cluster, policy)
            backups = optional(read_backups, cluster)
            repo_unread = backups is None or policy.repo in backups.unreadable
        policy = replace(policy, enabled=policy.enabled and mode in ("RUNNING", None))
        rows.append(SnapshotPolicyRow(**fields_of(policy), status=_status(policy, repo_unread)))
    notes = [f"{row.name} failed: {row.failure}" for row in rows if row.failing and row.failure]
    notes += [f"The repository of {row.name} could not be read." for row in rows if row.status == "unknown"]
    if mode != "RUNNING":
        notes.append(f"SLM is {mode}." if mode else "Whether SLM is running could not be read.")
    if odd := read_odd_policies(cluster):
        notes.append(f"Left out: {some(odd)}, for which the server's entry has an unexpected form.")
    listing = Listing(
        rows, notes if rows or odd else ["There is no snapshot policy."], {"policies": len(rows)}
    )
    listing.exit_code = int(bool(odd))
    return listing


def _with_last_success(cluster: Reader, policy: SnapshotPolicy) -> SnapshotPolicy:
    """OpenSearch remembers only the latest run, but its snapshots carry the policy's name."""
    backups = optional(read_backups, cluster)
    own = [
        s for s in (backups.snapshots if backups else ()) if s.policy == policy.name and s.state == "SUCCESS"
    ]
    return replace(policy, last_success_at=own[-1].started_at) if own else policy


def _status(policy: SnapshotPolicy, repo_unread: bool) -> str:
    if not policy.enabled:
        return "stopped"
    if policy.failing:
        return "failing"
    if policy.last_success_at:
        return "ok"
    return "unknown" if repo_unread else "no success yet"
