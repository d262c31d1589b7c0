"""Whether lifecycles run, failed steps have been taken up again, and aliases have rolled over."""

from eskit.base.text import one_line, some
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.indices import read_aliases, read_stream_stores
from eskit.cluster.model.lifecycle import read_failures, read_stopped
from eskit.cluster.model.snapshot_policies import read_slm_mode, read_snapshot_policies
from eskit.cluster.model.snapshots import read_snapshot
from eskit.cluster.readers.reader import Reader
from eskit.outcomes import indices


@condition("lifecycle.ilm_runs")
def ilm_runs(reader: Reader, reply: Reply, wanted: bool) -> Verdict:
    stopped = read_stopped(reader)
    return (
        Verdict("done") if (not stopped) == wanted else Verdict("absent", f"{stopped or 'ILM is running'}.")
    )


@condition("lifecycle.slm_runs")
def slm_runs(reader: Reader, reply: Reply, wanted: bool) -> Verdict:
    mode = read_slm_mode(reader)
    return Verdict("done") if (mode == "RUNNING") == wanted else Verdict("absent", f"SLM is {mode}.")


@condition("lifecycle.policy_enabled")
def policy_enabled(reader: Reader, reply: Reply, name: str, wanted: bool) -> Verdict:
    if any(one.name == name and one.enabled == wanted for one in read_snapshot_policies(reader)):
        return Verdict("done")
    return Verdict("absent", f"{name} is not {'started' if wanted else 'stopped'}.")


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


def _write_index(reader: Reader, name: str) -> str | None:
    found = read_stream_stores(reader).get(name) or read_aliases(reader).get(name)
    return found.write_index if found else None


@condition("lifecycle.writes_to")
def writes_to(reader: Reader, reply: Reply, name: str, index: str) -> Verdict:
    if (now := _write_index(reader, name)) == index:
        return Verdict("done")
    return Verdict("failed", f"The write index of {name} is now {now or 'none'}, not {index}.")


@condition("lifecycle.rolled_over")
def rolled_over(reader: Reader, reply: Reply, name: str, old: str) -> Verdict:
    """Writes go to a new index, and that can take them."""
    new = _write_index(reader, name)
    if reply and reply.get("rolled_over") is False:
        if new == old:
            return Verdict(
                "failed", f"The server finds no condition met by {old}, which stays the write index."
            )
        return Verdict(
            "done", f"Another rollover came first, so this one did nothing. {name} writes to {new}."
        )
    if new is None or new == old:
        return Verdict("absent", f"The write index of {name} is {new or 'none'}.")
    verdict = indices.started(reader, reply, [new])
    return Verdict("done", f"{name} now writes to {new}.") if verdict.state == "done" else verdict
