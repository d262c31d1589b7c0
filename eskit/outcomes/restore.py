"""Whether indices have come back from a snapshot."""

from collections.abc import Sequence

from eskit.base.text import count, one_line, some
from eskit.base.units import show_size
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.indices import read_streams
from eskit.cluster.model.recoveries import Recovery, read_primaries, read_recoveries
from eskit.cluster.model.settings import IndexState, read_cluster_settings, read_states
from eskit.cluster.model.shards import Explanation, read_explanation
from eskit.cluster.readers.reader import Reader, optional

EXPLAINED = 5  # waiting shards asked about in each look
_RULES = tuple(f"routing.allocation.{rule}" for rule in ("require", "include", "exclude", "enable", "total"))


@condition("restore.names_free")
def names_free(reader: Reader, reply: Reply, names: list[str]) -> Verdict:
    """The server would restore over a closed index without a word."""
    if taken := read_states(reader, names):
        return Verdict("failed", f"Made since the plan: {some(taken)}.")
    return Verdict("done")


@condition("restore.restored")
def restored(
    reader: Reader,
    reply: Reply,
    ref: str,
    names: list[str],
    streams: Sequence[str] = (),
    temporary: bool = False,
) -> Verdict:
    """Every primary of these indices has started, from this snapshot. `names_free` held before."""
    states = read_states(reader, names)
    missing = [name for name in names if name not in states or states[name].closed]
    if missing := missing or [name for name in streams if name not in read_streams(reader)]:
        return Verdict("absent", f"Not there, or closed: {some(missing)}.")
    # A snapshot's listing does not show every index of a data stream to be one.
    members = [member for name in streams for member in read_streams(reader)[name].members]
    names = [*names, *(name for name in members if name not in states and _is_restored(reader, name))]
    states = read_states(reader, names)
    primaries = read_primaries(reader, names)
    recoveries = [found for found in read_recoveries(reader, names) if found.primary]
    ours = {(found.index, found.shard): found for found in recoveries if found.source == ref}
    if others := made_otherwise(recoveries, ref):
        return Verdict("failed", f"There, but not restored from {ref}: {some(others)}.")
    waiting = [shard for shard, active in primaries.items() if not active]
    if not waiting:
        # A restart or a move erases where a shard came from, and then only the reply can vouch for it.
        if reply is None and (unproven := sorted(set(names) - {index for index, _ in ours})):
            return Verdict("unknown", f"Nothing shows whether {some(unproven)} came from {ref}.")
        return Verdict("done", f"Restored {count(len(names), 'index')}; every primary shard has started.")
    stall = ""
    for index, shard in [key for key in waiting if key not in ours][:EXPLAINED]:
        found = optional(read_explanation, reader, index, shard, True)
        if found and found.hopeless:
            why = _cause(reader, found, states[index])
            remedy = "" if temporary else f" {index} is left red: restore it again with --replace."
            if "index.routing.allocation" in why:
                remedy += " `snapshot restore --anywhere` drops that setting."
            return Verdict(
                "failed", f"Shard {shard} of {index} cannot be restored. {why.rstrip('.')}.{remedy}"
            )
        if found and found.state == "unassigned" and found.decision != "yes":
            stall = stall or f" Shard {shard} of {index} waits: {found.why}"
    started = len(primaries) - len(waiting)
    copied = show_size(sum(found.recovered_bytes for found in ours.values()))
    detail = f"{started} of {count(len(primaries), 'primary shard')} started, {copied} copied.{stall}"
    share = started + sum(ours[key].fraction for key in waiting if key in ours)
    return Verdict("working", detail, share / len(primaries))


def _is_restored(reader: Reader, name: str) -> bool:
    """A stream may have rolled over already."""
    return not any(found.type == "EMPTY_STORE" for found in read_recoveries(reader, [name]))


@condition("restore.as_planned")
def as_planned(reader: Reader, reply: Reply, uuids: dict[str, str | None]) -> Verdict:
    """Each name stands for the same index as in the plan, or still for none."""
    found = {name: state.uuid for name, state in read_states(reader, uuids).items()}
    if others := [name for name, uuid in uuids.items() if found.get(name) != uuid]:
        return Verdict("failed", f"Deleted or made since the plan: {some(others)}.")
    return Verdict("done")


@condition("restore.features_restored")
def features_restored(reader: Reader, reply: Reply, ref: str, uuids: dict[str, str | None]) -> Verdict:
    """The system indices that had these UUIDs have given way to the snapshot's."""
    if old := [name for name, state in read_states(reader, uuids).items() if state.uuid == uuids[name]]:
        return Verdict("absent", f"Not replaced: {some(old)}.")
    return restored(reader, reply, ref, list(uuids))


def made_otherwise(recoveries: Sequence[Recovery], ref: str) -> list[str]:
    """The indices that are known to have begun as something else than a restore of this snapshot."""
    beginnings = ("EMPTY_STORE", "LOCAL_SHARDS", "SNAPSHOT")
    return sorted({found.index for found in recoveries if found.type in beginnings and found.source != ref})


def _cause(reader: Reader, found: Explanation, state: IndexState) -> str:
    """Once a restore has failed, the server's explanation says little more than that it has."""
    if found.unassigned_reason == "ALLOCATION_FAILED" and found.details:
        # Without the stack frames, the chain of causes fits a message.
        lines = (line for line in found.details.splitlines() if not line.startswith("\t"))
        causes = " ".join(lines).replace("Caused by: ", "nested: ").split("nested: ")
        return one_line(causes[-1])
    objections = (item.explanation for item in found.objections if item.decider != "restore_in_progress")
    if reasons := "; ".join(dict.fromkeys(objections)):
        return one_line(reasons)
    settings = optional(read_cluster_settings, reader)
    rules = [f"{key} = {value}" for key, value in state.settings.items() if key[6:].startswith(_RULES)]
    rules += [str(one) for one in settings.under("cluster.routing.") if one.overridden] if settings else []
    suspects = f"Rules in force: {some(rules, 6)}." if rules else "Check the free disk of the data nodes."
    return f"No node may take it. {suspects}"
