"""`eskit lifecycle start`."""

from dataclasses import replace
from typing import Annotated

from eskit.base.errors import UsageError
from eskit.base.text import count, some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Plan, Risk, Step, Target
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.lifecycle import (
    ISM_SWITCHES,
    read_managed,
    read_stopped,
    read_system,
    read_under_policies,
)
from eskit.cluster.model.managed import ILM
from eskit.cluster.model.settings import read_cluster_settings
from eskit.cluster.model.snapshot_policies import (
    SnapshotPolicy,
    read_odd_policies,
    read_slm_mode,
    read_snapshot_policies,
)
from eskit.cluster.model.snapshots import read_backups
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, path
from eskit.commands.shared.cluster_settings import cluster_has_settings, whole_cluster
from eskit.commands.shared.lifecycle import due_soon, due_target, loss_of_due
from eskit.commands.shared.snapshots.names import one_policy
from eskit.registry.declaration import operation


@operation("lifecycle start", Risk.MODIFY, example="eskit lifecycle start", agent=True)
def lifecycle_start(
    cluster: Reader,
    *,
    snapshots: Annotated[bool, "Start the snapshot policies (SLM) instead."] = False,
    policy: Annotated[str | None, "With --snapshots, on OpenSearch: only this policy."] = None,
) -> Plan:
    """Start a stopped ILM or ISM, or the snapshot policies.

    Destructive if indices or snapshots are due for deletion; the plan lists them.
    """
    if snapshots:
        return _start_snapshots(cluster, policy)
    if policy is not None:
        raise UsageError("--policy names a snapshot policy.", "Add --snapshots, or leave it out.")
    system = read_system(cluster)
    if not read_stopped(cluster):
        return Plan(f"Already running: {system}.")
    read_under_policies(cluster)  # what would be deleted must be known
    all_managed = read_managed(cluster)
    due = due_soon(cluster, (one for one in all_managed.indices.values() if one.system == system))
    unseen = f"Whichever are due of {count(all_managed.unlisted, 'index')} that ISM does not list."
    loses = f"{loss_of_due(cluster, list(due.values()))} {unseen if all_managed.unlisted else ''}".strip()
    step = replace(_start_ilm() if system == ILM else _start_ism(cluster), loses=loses)
    targets = [whole_cluster(cluster), *(due_target(cluster, name, row) for name, row in due.items())]
    notes = [] if loses else ["No index is due for deletion now, or within the hour."]
    return Plan(f"Start {system} for the whole cluster", targets, [step], notes)


def _start_ilm() -> Step:
    stop = Step("Stop ILM", Request("POST", "/_ilm/stop"), expect(ilm_runs, wanted=False))
    return Step("Start ILM", Request("POST", "/_ilm/start"), expect(ilm_runs, wanted=True), undo=stop)


def _start_ism(cluster: Reader) -> Step:
    settings = read_cluster_settings(cluster)
    values: dict[str, dict[str, str | None]] = {"persistent": {}, "transient": {}}
    for key in ISM_SWITCHES:
        for layer, wanted in values.items():
            if settings.layers[layer].get(key) == "false":
                wanted[key] = None
        if settings.node_file.get(key) == "false":
            values["persistent"][ISM_SWITCHES[0]] = "true"  # a node's file can only be overruled
    values = {layer: wanted for layer, wanted in values.items() if wanted}
    before = {layer: {key: settings.layers[layer].get(key) for key in keys} for layer, keys in values.items()}
    off = Step(
        "Switch ISM off",
        Request("PUT", "/_cluster/settings", before),
        expect(cluster_has_settings, values=before),
    )
    request = Request("PUT", "/_cluster/settings", values)
    return Step(
        "Switch ISM on", request, expect(cluster_has_settings, values=values), previous=before, undo=off
    )


def _start_snapshots(cluster: Reader, name: str | None) -> Plan:
    policies = read_snapshot_policies(cluster)
    if read_identity(cluster).is_elasticsearch():
        if name is not None:
            raise UsageError("SLM starts all its policies at once.", "Leave out --policy.")
        if read_slm_mode(cluster) == "RUNNING":
            return Plan("Already running: SLM.")
        stop = Step("Stop SLM", Request("POST", "/_slm/stop"), expect(slm_runs, wanted=False))
        check = expect(slm_runs, wanted=True)
        loses = _expired_snapshots(cluster, policies)
        if odd := read_odd_policies(cluster):
            loses = f"{loses} Whichever snapshots of {some(odd)} have expired: its retention could not be read.".strip()
        step = Step("Start SLM", Request("POST", "/_slm/start"), check, loses=loses, undo=stop)
        return Plan("Start SLM for the whole cluster", [whole_cluster(cluster)], [step])
    chosen = policies if name is None else [one_policy(cluster, name)]
    stopped = [policy for policy in chosen if not policy.enabled]
    if not stopped:
        return Plan("No snapshot policy is stopped." if name is None else f"Already running: {name}.")
    steps = [
        replace(
            _switch_policy_step(one.name, True),
            loses=_expired_snapshots(cluster, [one]),
            undo=_switch_policy_step(one.name, False),
        )
        for one in stopped
    ]
    targets = [Target("snapshot policy", policy.name) for policy in stopped]
    return Plan(f"Start {count(len(stopped), 'snapshot policy')}", targets, steps)


def _switch_policy_step(name: str, on: bool) -> Step:
    verb = "start" if on else "stop"
    request = Request("POST", path(f"/_plugins/_sm/policies/{{}}/_{verb}", name))
    return Step(f"{verb.title()} {name}", request, expect(policy_enabled, name=name, wanted=on))


def _expired_snapshots(cluster: Reader, policies: list[SnapshotPolicy]) -> str:
    deleting = [policy for policy in policies if policy.expire_after or policy.max_count]
    if not deleting:
        return ""
    backups = read_backups(cluster)
    expired = [one.ref for policy in deleting for one in policy.expired(backups.snapshots, cluster.now)]
    unread = sorted({policy.repo for policy in deleting} & backups.unreadable.keys())
    losses = []
    if expired:
        losses.append(f"{count(len(expired), 'snapshot')} that retention will delete: {some(expired, 10)}.")
    if unread:
        losses.append(f"Whichever have expired in {some(unread)}, which could not be read.")
    return " ".join(losses)


@condition("lifecycle.ilm_runs")
def ilm_runs(reader: Reader, reply: Reply, wanted: bool) -> Verdict:
    stopped = read_stopped(reader)
    is_running = not stopped
    if is_running == wanted:
        return Verdict("done")
    return Verdict("absent", f"{stopped or 'ILM is running'}.")


@condition("lifecycle.slm_runs")
def slm_runs(reader: Reader, reply: Reply, wanted: bool) -> Verdict:
    mode = read_slm_mode(reader)
    return Verdict("done") if (mode == "RUNNING") == wanted else Verdict("absent", f"SLM is {mode}.")


@condition("lifecycle.policy_enabled")
def policy_enabled(reader: Reader, reply: Reply, name: str, wanted: bool) -> Verdict:
    if any(one.name == name and one.enabled == wanted for one in read_snapshot_policies(reader)):
        return Verdict("done")
    return Verdict("absent", f"{name} is not {'started' if wanted else 'stopped'}.")
