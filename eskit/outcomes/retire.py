"""Whether indices are shut to writes, and safe to delete."""

from eskit.cluster.reader import Reader
from eskit.cluster.settings import IndexState, read_states
from eskit.cluster.snapshots import read_deletions, read_snapshot
from eskit.outcomes import Reply, Verdict, indices, snapshots
from eskit.text import some

WRITE = "index.blocks.write"
FLOOD = "index.blocks.read_only_allow_delete"
WRITE_BLOCK_ID = "8"
Uuids = dict[str, str | None]


def has(state: IndexState, block: str) -> bool:
    return state.settings.get(block) == "true"


def unblocked(reader: Reader, reply: Reply, uuids: Uuids) -> Verdict:
    """A block that is set next is eskit's own to lift."""
    if others := [name for name, state in read_states(reader, uuids).items() if has(state, WRITE)]:
        return Verdict("failed", f"Blocked by someone else since the plan: {some(others)}.")
    return indices.unchanged(reader, reply, uuids)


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


def liftable(reader: Reader, reply: Reply, uuids: Uuids) -> Verdict:
    """One index that went missing must not keep the others blocked, but a stranger's block stays."""
    states = read_states(reader, uuids)
    if others := [name for name, state in states.items() if state.uuid != uuids[name] and has(state, WRITE)]:
        return Verdict("failed", f"Made anew and blocked by someone else: {some(others)}.")
    return Verdict("done") if states else Verdict("failed", f"No longer there: {some(uuids)}.")


def lifted(reader: Reader, reply: Reply, uuids: Uuids) -> Verdict:
    states = read_states(reader, uuids)
    left = [name for name, state in states.items() if state.uuid == uuids[name] and has(state, WRITE)]
    return Verdict("absent", f"Still blocked: {some(left)}.") if left else Verdict("done")


def frozen(reader: Reader, reply: Reply, uuids: Uuids, flooded: dict[str, int | None]) -> Verdict:
    """They are the same indices, and still take no writes.

    The server lifts and sets a flood-stage block by itself, so that one counts only while the
    settings have the version in `flooded`.
    """
    if (verdict := indices.unchanged(reader, reply, uuids)).state != "done":
        return verdict
    for name, state in read_states(reader, uuids).items():
        stands = state.settings_version == flooded[name] if name in flooded else True
        if not (stands and has(state, FLOOD if name in flooded else WRITE)):
            return Verdict("failed", f"The block on {name} did not stand, so it may hold newer writes.")
    return Verdict("done")


def backed_up(
    reader: Reader,
    reply: Reply,
    repo: str,
    name: str,
    mark: str,
    uuids: Uuids,
    flooded: dict[str, int | None],
) -> Verdict:
    """The snapshot is still there with every shard of these indices, and they have taken no write since."""
    if not read_snapshot(reader, repo, name) or name in read_deletions(reader, repo):
        return Verdict("failed", f"Snapshot {repo}/{name} has been deleted.")
    verdict = snapshots.taken(reader, reply, repo, name, mark, list(uuids))
    return frozen(reader, reply, uuids, flooded) if verdict.state == "done" else verdict
