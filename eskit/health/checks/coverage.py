"""Indices that no snapshot holds."""

from collections.abc import Iterator

from eskit.base.text import count, some
from eskit.cluster.inference.namesakes import predates
from eskit.cluster.model.mounts import mount_of
from eskit.cluster.model.snapshots import stream_in_name
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding
from eskit.health.fixes import take_snapshot


@check(
    "coverage",
    {
        "backups.uncovered": "An index with documents was there when the newest snapshot began, and is in none. "
        "Another cluster's snapshot does not count. Nor does one of an earlier index of the same name; "
        "that is info until the next snapshot."
    },
)
def coverage(
    backups: facts.Backups,
    own: facts.OwnSnapshots,
    indices: facts.DatedIndices,
    settings: facts.IndexSettings | None = None,
) -> Iterator[Finding]:
    last = next((one for one in reversed(own) if one.complete_indices and not one.is_archive), None)
    if backups.unreadable or last is None or last.started_at is None:
        return
    clones_first = sorted(own, key=lambda snapshot: not snapshot.may_be_clone)
    newest_with = {name: snapshot for snapshot in clones_first for name in snapshot.indices}
    left_out = []
    recreated = []
    for name, index in indices.items():
        is_data = index.docs and not index.system and (not index.hidden or stream_in_name(name))
        if not (is_data and index.created_at) or mount_of(name, (settings or {}).get(name, {})):
            continue
        if name in newest_with and not predates(newest_with[name], index):
            continue
        if index.created_at < last.started_at:
            left_out.append(name)
        elif name in newest_with:
            recreated.append(name)
    if left_out:
        cause = (
            f"{last.ref} was taken with a list of indices that leaves {count(len(left_out), 'index')} out."
        )
        if namesakes := [name for name in left_out if name in newest_with]:
            cause += f" Snapshots hold only an earlier index of the same name: {some(namesakes)}."
        yield Finding(
            "backups.uncovered",
            "warning",
            f"No snapshot holds {some(left_out)}",
            cause,
            left_out,
            {"snapshot": last.ref, "indices_in_it": len(last.indices)},
            take_snapshot(backups, last.repo),
            "Add them to the job that takes the snapshots, or ignore this finding for them in the config.",
        )
    if recreated:
        yield Finding(
            "backups.uncovered",
            "info",
            f"No snapshot holds the present {some(recreated)}",
            f"Deleted and made again since {last.ref}. Snapshots hold only an earlier index of the same name.",
            recreated,
            {"snapshot": last.ref, "indices_in_it": len(last.indices)},
            take_snapshot(backups, last.repo),
        )
