"""Snapshot policies: listing, running and starting them."""

from dataclasses import dataclass, replace
from typing import Annotated

from eskit.base.data import Listing, fields_of
from eskit.base.errors import EskitError, NotAvailable, NotFound, UsageError, did_you_mean
from eskit.base.text import count, some
from eskit.changes.conditions import expect
from eskit.changes.plan import Plan, Request, Risk, Step, Target, path
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.snapshot_policies import (
    SLM,
    SnapshotPolicy,
    read_odd_policies,
    read_slm_mode,
    read_snapshot_policies,
)
from eskit.cluster.model.snapshots import read_backups
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.cluster.set import whole_cluster
from eskit.outcomes import lifecycle
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class PolicyRow(SnapshotPolicy):
    status: str  # ok, failing, stopped, no success yet or unknown


@operation(
    Risk.READ,
    example="eskit snapshot policies",
    agent=True,
    columns="name repo status last_success_at last_failure_at",
)
def snapshot_policies(cluster: Reader) -> Listing[PolicyRow]:
    """List the server's snapshot policies, with their last success and failure."""
    policies = read_snapshot_policies(cluster)
    slm = any(policy.system == SLM for policy in policies)
    mode = optional(read_slm_mode, cluster) if slm else "RUNNING"
    rows = []
    for policy in policies:
        otherwise = "no success yet"
        if not policy.last_success_at and policy.system != SLM:
            policy = _with_last_success(cluster, policy)
            backups = optional(read_backups, cluster)
            if backups is None or policy.repo in backups.unreadable:
                otherwise = "unknown"
        status = "failing" if policy.failing else "ok" if policy.last_success_at else otherwise
        enabled = policy.enabled and mode in ("RUNNING", None)
        rows.append(
            PolicyRow(**fields_of(replace(policy, enabled=enabled)), status=status if enabled else "stopped")
        )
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


def _one_policy(cluster: Reader, name: str) -> SnapshotPolicy:
    policies = {policy.name: policy for policy in read_snapshot_policies(cluster)}
    if name in read_odd_policies(cluster):
        raise EskitError(f"The server's entry for snapshot policy {name} has an unexpected form.")
    if name not in policies:
        hint = did_you_mean(name, policies, "`eskit snapshot policies` shows what exists.")
        raise NotFound(f"There is no snapshot policy named '{name}'.", hint)
    return policies[name]


@operation(Risk.MODIFY, example="eskit snapshot run-policy nightly", agent=True)
def snapshot_run_policy(cluster: Reader, name: Annotated[str, "The SLM policy."]) -> Plan:
    """Take an SLM policy's snapshot now, to see whether the policy works."""
    policy = _one_policy(cluster, name)
    if policy.system != SLM:
        raise NotAvailable("OpenSearch runs a policy only on its schedule.", "Use `eskit snapshot create`.")
    request = Request("POST", path("/_slm/policy/{}/_execute", name))
    check = expect(lifecycle.policy_ran, repo=policy.repo, name=name)
    step = Step(f"Take a snapshot into {policy.repo}", request, check, long=True)
    return Plan(f"Run snapshot policy {name}", [Target("snapshot policy", name)], [step])


def start_snapshots(cluster: Reader, name: str | None) -> Plan:
    policies = read_snapshot_policies(cluster)
    if read_identity(cluster).is_elasticsearch():
        if name is not None:
            raise UsageError("SLM starts all its policies at once.", "Leave out --policy.")
        if read_slm_mode(cluster) == "RUNNING":
            return Plan("Already running: SLM.")
        stop = Step("Stop SLM", Request("POST", "/_slm/stop"), expect(lifecycle.slm_runs, wanted=False))
        check, loses = expect(lifecycle.slm_runs, wanted=True), _loss(cluster, policies)
        if odd := read_odd_policies(cluster):
            loses = f"{loses} Whichever snapshots of {some(odd)} have expired: its retention could not be read.".strip()
        step = Step("Start SLM", Request("POST", "/_slm/start"), check, loses=loses, undo=stop)
        return Plan("Start SLM for the whole cluster", [whole_cluster(cluster)], [step])
    chosen = policies if name is None else [_one_policy(cluster, name)]
    if not (stopped := [policy for policy in chosen if not policy.enabled]):
        return Plan("No snapshot policy is stopped." if name is None else f"Already running: {name}.")
    steps = [
        replace(_switch(one.name, True), loses=_loss(cluster, [one]), undo=_switch(one.name, False))
        for one in stopped
    ]
    targets = [Target("snapshot policy", policy.name) for policy in stopped]
    return Plan(f"Start {count(len(stopped), 'snapshot policy')}", targets, steps)


def _switch(name: str, on: bool) -> Step:
    verb = "start" if on else "stop"
    request = Request("POST", path(f"/_plugins/_sm/policies/{{}}/_{verb}", name))
    return Step(f"{verb.title()} {name}", request, expect(lifecycle.policy_enabled, name=name, wanted=on))


def _loss(cluster: Reader, policies: list[SnapshotPolicy]) -> str:
    if not (deleting := [policy for policy in policies if policy.expire_after or policy.max_count]):
        return ""
    backups = read_backups(cluster)
    expired = [one.ref for policy in deleting for one in policy.expired(backups.snapshots, cluster.now)]
    unread = sorted({policy.repo for policy in deleting} & backups.unreadable.keys())
    losses = [
        f"{count(len(expired), 'snapshot')} that retention will delete: {some(expired, 10)}."
        if expired
        else "",
        f"Whichever have expired in {some(unread)}, which could not be read." if unread else "",
    ]
    return " ".join(filter(None, losses))
