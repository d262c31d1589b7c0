"""Whether indices are shut to writes, and safe to delete."""

from typing import Any

from eskit.base.text import some
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.inference.freshness import Backup, freshness_of
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.settings import IndexState, read_states
from eskit.cluster.model.shard_writes import read_marks
from eskit.cluster.model.snapshots import read_deletions, read_snapshot
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.snapshots import taking
from eskit.outcomes import indices

WRITE = "index.blocks.write"
FLOOD = "index.blocks.read_only_allow_delete"
WRITE_BLOCK_ID = "8"
Uuids = dict[str, str | None]


def has(state: IndexState, block: str) -> bool:
    return state.settings.get(block) == "true"


@condition("retire.unblocked")
def unblocked(reader: Reader, reply: Reply, uuids: Uuids) -> Verdict:
    """A block that is set next is eskit's own to lift."""
    if others := [name for name, state in read_states(reader, uuids).items() if has(state, WRITE)]:
        return Verdict("failed", f"Blocked by someone else since the plan: {some(others)}.")
    return indices.unchanged(reader, reply, uuids)


@condition("retire.blocked")
def blocked(reader: Reader, reply: Reply, uuids: Uuids) -> Verdict:
    """Writes are blocked, and those that were in flight have finished."""
    if refused := [one["name"] for one in (reply or {}).get("indices", ()) if not one.get("blocked")]:
        return Verdict("failed", f"Not every shard confirmed the block: {some(refused)}.")
    if (verdict := indices.unchanged(reader, reply, uuids)).state != "done":
        return verdict
    if left := [name for name, state in read_states(reader, uuids).items() if not has(state, WRITE)]:
        return Verdict("absent", f"Not blocked: {some(left)}.")
    # The setting shows at once. The block itself carries a UUID until every shard has drained.
    blocks = reader.get("blocks").get("blocks", {}).get("indices", {})
    if draining := [name for name in uuids if "uuid" in blocks.get(name, {}).get(WRITE_BLOCK_ID, {})]:
        return Verdict("working", f"Writes in flight have not finished on {some(draining)}.")
    return Verdict("done")


@condition("retire.liftable")
def liftable(reader: Reader, reply: Reply, uuids: Uuids) -> Verdict:
    """One index that went missing must not keep the others blocked, but a stranger's block stays."""
    states = read_states(reader, uuids)
    if others := [name for name, state in states.items() if state.uuid != uuids[name] and has(state, WRITE)]:
        return Verdict("failed", f"Made anew and blocked by someone else: {some(others)}.")
    return Verdict("done") if states else Verdict("failed", f"No longer there: {some(uuids)}.")


@condition("retire.lifted")
def lifted(reader: Reader, reply: Reply, uuids: Uuids) -> Verdict:
    states = read_states(reader, uuids)
    left = [name for name, state in states.items() if state.uuid == uuids[name] and has(state, WRITE)]
    return Verdict("absent", f"Still blocked: {some(left)}.") if left else Verdict("done")


@condition("retire.frozen")
def frozen(reader: Reader, reply: Reply, uuids: Uuids, flooded: dict[str, int | None]) -> Verdict:
    """They take no writes. How many they have taken is noted, for the snapshot that comes next."""
    if (verdict := _still_blocked(reader, uuids, flooded)).state != "done":
        return verdict
    return Verdict("done", seen={"marks": read_marks(reader, uuids)})


def _still_blocked(reader: Reader, uuids: Uuids, flooded: dict[str, int | None]) -> Verdict:
    """They are the same indices, and still take no writes.

    The server lifts and sets a flood-stage block by itself, so that one counts only while the
    settings have the version in `flooded`.
    """
    if (verdict := indices.deletable(reader, None, uuids)).state != "done":
        return verdict
    for name, state in read_states(reader, uuids).items():
        stands = state.settings_version == flooded[name] if name in flooded else True
        if not (stands and has(state, FLOOD if name in flooded else WRITE)):
            return Verdict("failed", f"The block on {name} did not stand, so it may hold newer writes.")
    return Verdict("done")


@condition("retire.backed_up")
def backed_up(
    reader: Reader,
    reply: Reply,
    repo: str,
    name: str,
    mark: str,
    uuids: Uuids,
    flooded: dict[str, int | None],
    seen: dict[str, Any] | None = None,
) -> Verdict:
    """The snapshot is still there with every shard of these indices, and they have taken no write since."""
    snapshot = read_snapshot(reader, repo, name)
    if not snapshot or name in read_deletions(reader, repo):
        return Verdict("failed", f"Snapshot {repo}/{name} has been deleted.")
    if (verdict := taking.taken(reader, reply, repo, name, mark, list(uuids))).state != "done":
        return verdict
    if (verdict := _still_blocked(reader, uuids, flooded)).state != "done":
        return verdict
    again = "Nothing more is deleted. Run the command again, for a new snapshot."
    if marks := (seen or {}).get("marks"):
        written = [index for index, now in read_marks(reader, uuids).items() if now != marks[index]]
        said = f"Written after {snapshot.ref} began, although blocked now: {some(written)}. {again}"
        return Verdict("failed", said) if written else Verdict("done")
    # The job is from an eskit that noted no sequence numbers.
    found = freshness_of(reader, {read_indices(reader)[index]: snapshot for index in uuids})
    unproven = [index for index, one in found.items() if one.backup is not Backup.UNCHANGED]
    said = f"{snapshot.ref} may lack later writes to {some(unproven)}. {again}"
    return Verdict("failed", said) if unproven else Verdict("done")
