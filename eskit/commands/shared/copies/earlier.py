"""An earlier job on the same indices that is not over."""

from collections.abc import Sequence

from eskit.base.errors import Refused
from eskit.cluster.model.indices import Index, read_indices
from eskit.cluster.readers.reader import Reader
from eskit.health.unfinished import read_unfinished


def refuse_second_job(cluster: Reader, sources: Sequence[Index]) -> None:
    """Only one of the two copies could take over, and each needs the disk."""
    uuids = {index.uuid for index in sources}
    for entry in read_unfinished(cluster):
        id, plan = entry.intent.id, entry.intent.plan
        if entry.intent.call.operation not in ("index migrate", "index merge"):
            continue
        if not any(target.uuid in uuids for target in plan.targets):
            continue
        if not entry.is_idle:
            raise Refused(f"Another eskit is at work on change {id}: {plan.summary}.", "Wait until it ends.")
        made = [name for step in entry.standing.values() if step.undo for name in step.undo.destroys]
        if entry.cutover.is_paused or any(name in read_indices(cluster) for name in made):
            hint = f"`eskit resume {id}` finishes it, and `eskit undo {id}` rolls it back."
            held = " It still holds up writes." if entry.cutover.is_paused else ""
            raise Refused(f"Change {id} is unfinished: {plan.summary}.{held}", hint)
