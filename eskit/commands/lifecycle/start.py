"""Getting a lifecycle going again. The server may then delete what is due, so each plan says what."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from typing import Annotated

from eskit.base.errors import EskitError, UsageError
from eskit.base.text import count, some
from eskit.changes.conditions import expect
from eskit.changes.plan import Plan, Request, Risk, Step, Target, path
from eskit.cluster.inference.coverage import backup_note
from eskit.cluster.inference.expiry import read_policies
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.lifecycle import (
    ILM,
    ISM_SWITCHES,
    STREAM,
    Managed,
    read_managed,
    read_stopped,
    read_system,
    read_under_policies,
)
from eskit.cluster.model.settings import read_cluster_settings
from eskit.cluster.readers.reader import Reader
from eskit.commands.cluster.set import whole_cluster
from eskit.commands.shared.index_settings import on_cluster
from eskit.commands.shared.index_steps import in_batches, still_the_same
from eskit.commands.shared.lifecycle import Expiring, expiring_rows, managed_among
from eskit.commands.shared.selection import contents, target_of
from eskit.commands.snapshot.policies import start_snapshots
from eskit.outcomes import lifecycle
from eskit.registry.declaration import operation

SOON = timedelta(hours=1)  # too soon for anyone to notice and step in


def _due(cluster: Reader, managed: Iterable[Managed]) -> dict[str, Expiring]:
    rows, existing = expiring_rows(cluster, managed, cluster.now + SOON), read_indices(cluster)
    return {row.name: row for row in rows if (row.expires_at or row.date_unknown) and row.name in existing}


def _loss(cluster: Reader, due: list[Expiring]) -> str:
    if not due:
        return ""
    bare = [row.name for row in due if not row.snapshot]
    behind = [row.name for row in due if row.snapshot and not row.backed_up]
    held = contents([read_indices(cluster)[row.name] for row in due])
    gaps = [f"No backup is known of {some(bare, 10)}."] if bare else []
    gaps += [f"The snapshot of {some(behind, 10)} may lack later writes."] if behind else []
    backups = " ".join(gaps) or "Each is in a snapshot, unchanged since."
    due_now = "may be due" if any(row.date_unknown for row in due) else "due"
    return (
        f"{held}, in {some((row.name for row in due), 10)}: {due_now} for deletion by the server. {backups}"
    )


def _target(cluster: Reader, name: str, due: Expiring | None) -> Target:
    will = "may" if due and due.date_unknown else "will"
    return target_of(
        read_indices(cluster)[name], f"{will} be deleted; {backup_note(cluster, name)}" if due else ""
    )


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
    read_under_policies(cluster)  # what would be deleted must be known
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


def _why_not_retry(cluster: Reader, one: Managed) -> str:
    """The server refuses a whole request for one index that it cannot retry."""
    if one.odd:
        return "The server's entry has an unexpected form."
    if one.system == STREAM:
        return "Data stream lifecycle retries by itself."
    # ISM keeps saying that a policy is missing after it has been made, until the retry.
    if one.policy_missing and (one.system == ILM or one.policy not in read_policies(cluster, one.system)):
        return f"Policy {one.policy} does not exist: create it, or give the index another."
    if one.retrying:
        return f"{one.system} is retrying by itself. It failed with: {one.message}"
    return "" if one.halted else f"It is not in the error step. The server says: {one.message}"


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
    managed = managed_among(cluster, names)
    troubled = [
        one for one in managed if (one.failed or one.policy_missing or one.odd) and one.index in indices
    ]
    stuck, left_out = {}, defaultdict(list)
    for one in troubled:
        if why := _why_not_retry(cluster, one):
            left_out[why].append(one.index)
        else:
            stuck[one.index] = one
    notes = [f"Left out: {some(left)}. {why}" for why, left in left_out.items()] + managed.notes
    if not stuck and (managed.exit_code or any(one.odd for one in troubled)):
        raise EskitError(f"Cannot tell whether a step has failed. {' '.join(notes)}")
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
        for why in list(dict.fromkeys(one.message for one in stuck.values() if one.message))[:3]
    ]
    targets = [_target(cluster, name, due.get(name)) for name in stuck]
    return Plan(f"Retry the failed step of {count(len(stuck), 'index')}", targets, steps, notes)
