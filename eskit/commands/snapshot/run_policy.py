"""`eskit snapshot run-policy`."""

from typing import Annotated

from eskit.base.errors import NotAvailable
from eskit.base.text import some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Plan, Risk, Step, Target
from eskit.cluster.model.snapshot_policies import SLM, read_snapshot_policies
from eskit.cluster.model.snapshots import read_snapshot
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, path
from eskit.commands.shared.snapshots.names import one_policy
from eskit.registry.declaration import operation


@operation(
    "snapshot run-policy",
    Risk.MODIFY,
    example="eskit snapshot run-policy nightly",
    agent=True,
    only_adds=True,
)
def snapshot_run_policy(cluster: Reader, name: Annotated[str, "The SLM policy."]) -> Plan:
    """Take an SLM policy's snapshot now, to see whether the policy works."""
    policy = one_policy(cluster, name)
    if policy.system != SLM:
        raise NotAvailable("OpenSearch runs a policy only on its schedule.", "Use `eskit snapshot create`.")
    request = Request("POST", path("/_slm/policy/{}/_execute", name))
    check = expect(policy_ran, repo=policy.repo, name=name)
    step = Step(f"Take a snapshot into {policy.repo}", request, check, long=True)
    return Plan(f"Run snapshot policy {name}", [Target("snapshot policy", name)], [step])


@condition("lifecycle.policy_ran")
def policy_ran(reader: Reader, reply: Reply, repo: str, name: str) -> Verdict:
    if not reply or "snapshot_name" not in reply:
        return Verdict("unknown", "Only the reply names the snapshot. See `eskit snapshot policies`.")
    taken = reply["snapshot_name"]
    if snapshot := read_snapshot(reader, repo, taken):
        if snapshot.state == "IN_PROGRESS":
            return Verdict("working", f"{snapshot.ref} is being taken.")
        why = snapshot.reason or some(snapshot.failures.values())
        said = f"{snapshot.ref} is {snapshot.state}. {why}".strip()
        return Verdict("done" if snapshot.state == "SUCCESS" else "failed", said)
    failure = next((one.failure for one in read_snapshot_policies(reader) if one.name == name), None)
    said = f" The policy's last failure: {failure}" if failure else ""
    return Verdict("absent", f"There is no snapshot {repo}/{taken}.{said}")
