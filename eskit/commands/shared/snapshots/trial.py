"""Trial restores: temporary copies that are restored, counted and removed."""

from collections.abc import Sequence
from dataclasses import replace

from eskit.base.errors import Refused
from eskit.base.text import count, some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Step
from eskit.cluster.model.privileges import lacking_privileges
from eskit.cluster.model.recoveries import read_recoveries
from eskit.cluster.model.settings import LIFECYCLE_SETTINGS, read_states
from eskit.cluster.model.snapshots import Snapshot
from eskit.cluster.readers.reader import Reader, parser
from eskit.cluster.requests import Request, batches, path
from eskit.commands.shared.new_names import check_new_name
from eskit.commands.shared.snapshots.restoring import (
    PLACEMENT_SETTINGS,
    Restoration,
    indices_restored,
    made_otherwise,
    restore_step,
)

BLOCK_SETTINGS = tuple(
    f"index.blocks.{block}" for block in ("read", "write", "metadata", "read_only", "read_only_allow_delete")
)
# Hidden, so that no pattern of a search or a policy finds the copy.
TEMPORARY = {"index.hidden": True, "index.number_of_replicas": 0, "index.auto_expand_replicas": "false"}


@parser
def _read_complete_count(reader: Reader, name: str) -> int | None:
    """None unless every shard answered."""
    reply = reader.get("count", name)
    return int(reply["count"]) if reply["_shards"]["successful"] == reply["_shards"]["total"] else None


@condition("drill.counted")
def copies_counted(reader: Reader, reply: Reply, ref: str, copies: dict[str, str]) -> Verdict:
    """Every shard of each copy answers a search. `copies` goes by the names in the snapshot."""
    counts = reader.each(lambda name: _read_complete_count(reader, name), copies.values())
    found = {name: docs for name, docs in zip(copies, counts, strict=True) if docs is not None}
    if silent := [name for name in copies if name not in found]:
        return Verdict("failed", f"Not every shard answered in the copy of {some(silent)}.")
    each = "; ".join(f"{name}: {count(docs, 'document')}" for name, docs in found.items())
    total = f" In all, {count(sum(found.values()), 'document')}." if len(found) > 1 else ""
    spans = [
        (one.started_millis, one.started_millis + (one.took_millis or 0))
        for one in read_recoveries(reader, copies.values())
        if one.source == ref and one.started_millis
    ]
    if not spans:
        return Verdict("done", f"{each}.{total} The server no longer knows how long the restore took.")
    seconds = (max(end for _, end in spans) - min(start for start, _ in spans)) / 1000
    return Verdict("done", f"{each}.{total} The restore took {seconds:,.2f} s.")


@condition("drill.ours")
def are_trial_copies(reader: Reader, reply: Reply, ref: str, names: list[str]) -> Verdict:
    """Whatever has one of these names is a temporary copy from this snapshot."""
    states = read_states(reader, names)
    others = [name for name, state in states.items() if state.settings.get("index.hidden") != "true"]
    if not others:
        others = made_otherwise(read_recoveries(reader, states), ref)
    if others:
        return Verdict("failed", f"Left alone, as not a temporary copy from {ref}: {some(others)}.")
    return Verdict("done")


@condition("drill.removed")
def copies_removed(reader: Reader, reply: Reply, names: list[str]) -> Verdict:
    if not (left := read_states(reader, names)):
        return Verdict("done")
    # With ignore_unavailable, the server skips what the account may not delete, and acknowledges.
    why = " The server passed over it: the account may lack delete_index there." if reply else ""
    return Verdict("absent", f"Still there: {some(left)}.{why}")


def temporary_copies(
    cluster: Reader, snapshot: Snapshot, names: Sequence[str], purpose: str
) -> list[Restoration]:
    """These indices under names made for this plan, in lots that one request can remove."""
    prefix = f"eskit-{purpose}-{cluster.now:%Y%m%d-%H%M%S-%f}-"
    for name in names:
        check_new_name(cluster, prefix + name, inherited=True)
    # Without these, the copy would be restored, and could then be neither counted nor removed.
    lacking = lacking_privileges(cluster, prefix + names[0], ("read", "delete_index")) if names else []
    if lacking:
        message = f"The account lacks {' and '.join(lacking)} on the trial copies, named eskit-{purpose}-*."
        raise Refused(message, "Grant its role the index privileges read and delete_index on eskit-*.")
    lots = batches(prefix + name for name in names)
    return [Restoration(snapshot, [name.removeprefix(prefix) for name in lot], (), prefix) for lot in lots]


def trial_steps(cluster: Reader, what: Restoration, anywhere: bool = False) -> tuple[Step, Step, Step]:
    """Restore temporary copies, count their documents, and remove them."""
    ref, copies = what.snapshot.ref, list(what.new_names.values())
    remove = Step(
        f"Remove the temporary copy of {some(what.indices)}",
        Request("DELETE", path("/{}?ignore_unavailable=true", copies)),
        expect(copies_removed, names=copies),
        guard=expect(are_trial_copies, ref=ref, names=copies),
    )
    step = restore_step(cluster, what)
    assert step.request and step.request.body
    # A block would keep the copy from being counted, or from being removed.
    ignored = [*LIFECYCLE_SETTINGS, *BLOCK_SETTINGS]
    if anywhere:
        ignored += PLACEMENT_SETTINGS
    body = step.request.body | {"index_settings": TEMPORARY, "ignore_index_settings": ignored}
    make = replace(
        step,
        summary=f"Restore a temporary copy of {some(what.indices)} from {ref}",
        request=replace(step.request, body=body),
        check=expect(indices_restored, ref=ref, names=copies, temporary=True),
        undo=remove,
    )
    tally = Step("Count the documents", None, expect(copies_counted, ref=ref, copies=what.new_names))
    return make, tally, remove
