"""`eskit snapshot verify`: the restore drill."""

from eskit.base.text import count
from eskit.changes.plan import Plan, Risk
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.snapshots.choosing import check_room, choose
from eskit.commands.shared.snapshots.names import Excluded, Included, Ref, one_snapshot, snapshot_target
from eskit.commands.shared.snapshots.trial import temporary_copies, trial_steps
from eskit.registry.declaration import operation


@operation(
    "snapshot verify",
    Risk.MODIFY,
    example="eskit snapshot verify backups/nightly --index 'orders*'",
    agent=True,
)
def snapshot_verify(
    cluster: Reader,
    snapshot: Ref,
    *,
    index: Included = (),
    exclude: Excluded = (),
) -> Plan:
    """Prove that a snapshot restores: make temporary copies, count their documents, and remove them.

    Reports the time taken. No existing index is touched.
    """
    found = one_snapshot(cluster, snapshot)
    what, notes = choose(cluster, found, index, exclude)
    if not what.new_names:
        return Plan("The filters leave no index.", notes=notes)
    # Backing indices come back on their own: a temporary data stream could not be hidden.
    lots = temporary_copies(cluster, found, list(what.new_names), "verify")
    notes += [check_room(cluster, lot, replicas=False) for lot in lots]
    notes.append(
        f"The copies are named {lots[0].prefix}…, are hidden, and have no replicas, aliases or "
        "lifecycle policy. They are removed afterwards, also if the restore fails."
    )
    steps = [step for lot in lots for step in trial_steps(cluster, lot)]
    summary = f"Verify {found.ref} by a trial restore of {count(len(what.new_names), 'index')}"
    return Plan(summary, [snapshot_target(found)], steps, notes, rollback=True)
