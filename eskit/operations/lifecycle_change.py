"""Getting a lifecycle going again. The server may then delete what is due, so each plan says what."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from typing import Annotated

from eskit.cluster.indices import read_indices
from eskit.cluster.lifecycle import (
    ILM,
    ISM_SWITCHES,
    STREAM,
    Managed,
    read_managed,
    read_stopped,
    read_system,
)
from eskit.cluster.reader import Reader
from eskit.cluster.settings import read_cluster_settings
from eskit.errors import UsageError
from eskit.operations import operation
from eskit.operations.cluster import whole_cluster
from eskit.operations.expiring import Expiring, expiring_rows, managed_among
from eskit.operations.lifecycle_snapshots import start_snapshots
from eskit.operations.selection import contents, target_of
from eskit.operations.steps import in_batches, still_the_same
from eskit.outcomes import expect, lifecycle
from eskit.outcomes.settings import on_cluster
from eskit.plan import Plan, Request, Risk, Step, Target, path
from eskit.text import count, some

SOON = timedelta(hours=1)  # too soon for anyone to notice and step in


def _due(cluster: Reader, managed: Iterable[Managed]) -> dict[str, Expiring]:
    rows, existing = expiring_rows(cluster, managed, cluster.now + SOON), read_indices(cluster)
    return {row.name: row for row in rows if row.expires_at and row.name in existing}


def _loss(cluster: Reader, due: list[Expiring]) -> str:
    if not due:
        return ""
    bare = [row.name for row in due if not row.backed_up]
    held = contents([read_indices(cluster)[row.name] for row in due])
    backups = f"No backup is known of {some(bare, 10)}." if bare else "Each is in a snapshot."
    return f"{held}, in {some((row.name for row in due), 10)}: due for deletion by the server. {backups}"


def _target(cluster: Reader, name: str, due: Expiring | None) -> Target:
    backup = f"in {due.snapshot}" if due and due.backed_up else "no backup is known"
    return target_of(read_indices(cluster)[name], f"will be deleted; {backup}" if due else "")


@operation(Risk.MODIFY, example="eskit lifecycle start", agent=True)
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
        return start_snapshots(cluster, policy)
    if policy is not None:
        raise UsageError("--policy names a snapshot policy.", "Add --snapshots, or leave it out.")
    system = read_system(cluster)
    if not read_stopped(cluster):
        return Plan(f"Already running: {system}.")
    standing = read_managed(cluster)
    due = _due(cluster, (one for one in standing.indices.values() if one.system == system))
    unseen = f"Whichever are due of {count(standing.unlisted, 'index')} that ISM does not list."
    loses = f"{_loss(cluster, list(due.values()))} {unseen if standing.unlisted else ''}".strip()
    step = replace(_start_ilm() if system == ILM else _start_ism(cluster), loses=loses)
    targets = [whole_cluster(cluster), *(_target(cluster, name, row) for name, row in due.items())]
    notes = [] if loses else ["No index is due for deletion now, or within the hour."]
    return Plan(f"Start {system} for the whole cluster", targets, [step], notes)


def _start_ilm() -> Step:
    stop = Step("Stop ILM", Request("POST", "/_ilm/stop"), expect(lifecycle.ilm_runs, wanted=False))
    return Step(
        "Start ILM", Request("POST", "/_ilm/start"), expect(lifecycle.ilm_runs, wanted=True), undo=stop
    )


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
        "Switch ISM off", Request("PUT", "/_cluster/settings", before), expect(on_cluster, values=before)
    )
    request = Request("PUT", "/_cluster/settings", values)
    return Step("Switch ISM on", request, expect(on_cluster, values=values), previous=before, undo=off)


@operation(Risk.MODIFY, example="eskit lifecycle retry 'logs-*'", agent=True)
def lifecycle_retry(
    cluster: Reader, names: Annotated[list[str], "Indices, data streams, aliases, or patterns with *."]
) -> Plan:
    """Run a failed ILM step or ISM action again, once its cause is gone.

    Destructive for an index that is due for deletion.
    """
    if not names:
        raise UsageError("No index is named.", "Give at least one name or pattern.")
    indices = read_indices(cluster)
    failed = [one for one in managed_among(cluster, names) if one.failed and one.index in indices]
    stuck = {one.index: one for one in failed if one.system != STREAM}
    notes = ["Data stream lifecycle retries by itself."] if len(stuck) < len(failed) else []
    if not stuck:
        return Plan("No failed step to retry on these indices.", notes=notes)
    if stopped := read_stopped(cluster):
        notes.append(f"{stopped}, so the steps will wait for `eskit lifecycle start`.")
    due = _due(cluster, stuck.values())
    template = "/{}/_ilm/retry" if read_system(cluster) == ILM else "/_plugins/_ism/retry/{}"
    steps = [
        Step(
            f"Retry {some(batch_names)}",
            Request("POST", path(template, batch_names)),
            expect(lifecycle.retried, names=batch_names),
            guard=still_the_same(batch),
            loses=_loss(cluster, [due[name] for name in batch_names if name in due]),
        )
        for batch_names, batch in in_batches([indices[name] for name in stuck])
    ]
    notes += [
        f"It failed with: {why}"
        for why in list(dict.fromkeys(one.message for one in failed if one.message))[:3]
    ]
    targets = [_target(cluster, name, due.get(name)) for name in stuck]
    return Plan(f"Retry the failed step of {count(len(stuck), 'index')}", targets, steps, notes)
