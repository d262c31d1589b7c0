"""`eskit lifecycle retry`."""

from collections import defaultdict
from typing import Annotated

from eskit.base.errors import EskitError, UsageError
from eskit.base.text import count, one_line, some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Plan, Risk, Step
from eskit.cluster.inference.expiry import read_policies
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.lifecycle import read_failures, read_stopped, read_system
from eskit.cluster.model.managed import ILM, STREAM, Managed
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, path
from eskit.commands.shared.index_steps import in_batches, still_the_same
from eskit.commands.shared.lifecycle import due_soon, due_target, loss_of_due, managed_among
from eskit.registry.declaration import operation


@operation("lifecycle retry", Risk.MODIFY, example="eskit lifecycle retry 'logs-*'", agent=True)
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
    due = due_soon(cluster, stuck.values())
    template = "/{}/_ilm/retry" if read_system(cluster) == ILM else "/_plugins/_ism/retry/{}"
    steps = [
        Step(
            f"Retry {some(batch_names)}",
            Request("POST", path(template, batch_names)),
            expect(retried, names=batch_names),
            guard=still_the_same(batch),
            loses=loss_of_due(cluster, [due[name] for name in batch_names if name in due]),
        )
        for batch_names, batch in in_batches([indices[name] for name in stuck])
    ]
    notes += [
        f"It failed with: {why}"
        for why in list(dict.fromkeys(one.message for one in stuck.values() if one.message))[:3]
    ]
    targets = [due_target(cluster, name, due.get(name)) for name in stuck]
    return Plan(f"Retry the failed step of {count(len(stuck), 'index')}", targets, steps, notes)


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


@condition("lifecycle.retried")
def retried(reader: Reader, reply: Reply, names: list[str]) -> Verdict:
    """The indices have left the error. The server runs the step itself, some at its next poll."""
    if refused := (reply or {}).get("failed_indices"):  # ISM answers 200 whatever happened
        return Verdict("failed", one_line(some(f"{one['index_name']}: {one['reason']}" for one in refused)))
    failures = read_failures(reader).indices
    if odd := [name for name in names if name in failures and failures[name].failed is None]:
        return Verdict("unknown", f"The server's account of {some(odd)} could not be read.")
    if left := [failures[name] for name in names if name in failures and failures[name].halted]:
        return Verdict("absent", f"Still in error: {some(one.index for one in left)}. {left[0].message}")
    return Verdict(
        "done", "The error is cleared. It comes back at the server's next run if its cause remains."
    )
