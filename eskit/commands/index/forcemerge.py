"""`eskit index forcemerge`: merging the segments of indices that no longer change."""

from typing import Annotated, Any

from eskit.base.errors import Refused
from eskit.base.text import count, some
from eskit.base.units import show_size
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Plan, Risk, Step
from eskit.cluster.inference.room import room_for_writes_by_node
from eskit.cluster.model.contents import read_segments
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.server_tasks import find_job, read_job
from eskit.cluster.model.shards import read_shards
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, path
from eskit.commands.shared.filters import ALL, Filters
from eskit.commands.shared.index_steps import in_batches, still_no_write_index
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.selection import (
    Names,
    nothing_selected,
    refuse_write_indices,
    select_to_change,
    target_of,
)
from eskit.commands.shared.tasks import verdict_of
from eskit.registry.declaration import operation

MERGE_ACTION = "indices:admin/forcemerge"


@operation("index forcemerge", Risk.MODIFY, example="eskit index forcemerge 'logs-2025.*'", agent=True)
def index_forcemerge(
    cluster: Reader,
    names: Names,
    *,
    max_segments: Annotated[int, "The most segments that a shard may keep."] = 1,
    filters: Filters = ALL,
) -> Plan:
    """Merge the segments of indices that take no more writes, to save disk and speed up searches.

    It is heavy on disks, and cannot be cancelled.
    """
    at_least(1, max_segments=max_segments)
    chosen = select_to_change(cluster, names, filters)
    if not chosen:
        return nothing_selected(chosen)
    refuse_write_indices(cluster, chosen, "merge")
    if unfit := [index.name for index in chosen if index.status == "close" or index.health == "red"]:
        raise Refused(
            f"Closed or red indices cannot be merged: {some(unfit)}.", "Leave them out with --exclude."
        )
    segments = {
        name: copies
        for batch, _ in in_batches(chosen)
        for name, copies in read_segments(cluster, ",".join(batch)).items()
    }
    most = {name: max(map(len, copies), default=0) for name, copies in segments.items()}
    # Merging down to one segment also rewrites a lone segment that holds deleted documents.
    deletions = {
        name for name, copies in segments.items() if any(s["deleted_docs"] for c in copies for s in c)
    }
    due = [
        i for i in chosen if most.get(i.name, 0) > max_segments or (max_segments == 1 and i.name in deletions)
    ]
    goal = f"{count(max_segments, 'segment')} a shard"
    if not due:
        return Plan(
            f"Already at no more than {goal}: {some(index.name for index in chosen)}.", notes=chosen.notes
        )
    _check_disk(cluster, {index.name for index in due})
    query = f"max_num_segments={max_segments}"
    if _can_merge_as_task(cluster):
        query += "&wait_for_completion=false"
    steps = []
    for batch, members in in_batches(due):
        request = Request("POST", path("/{}/_forcemerge?", batch) + query)
        check = expect(merged, names=batch, most=max_segments)
        steps.append(Step(f"Merge {some(batch)}", request, check, still_no_write_index(members), long=True))
        request = Request("POST", path("/{}/_refresh", batch))
        check = expect(merge_released, names=batch, most=max_segments)
        steps.append(
            Step(f"Refresh {some(batch)}, to free the old segments", request, check, repeatable=True)
        )
    targets = [target_of(index, f"up to {count(most[index.name], 'segment')} a shard") for index in due]
    return Plan(f"Merge {some(index.name for index in due)} down to {goal}", targets, steps, chosen.notes)


def _can_merge_as_task(cluster: Reader) -> bool:
    """Whether the server can run a merge as a task: Elasticsearch since 8.1, OpenSearch since 2.7."""
    identity = read_identity(cluster)
    if identity.product == "OpenSearch":
        return (2, 7) <= identity.numbers < (7, 0)  # one that claims to be 7.10 may be any
    return identity.is_elasticsearch(8, 1)


def _check_disk(cluster: Reader, names: set[str]) -> None:
    """A shard's new segments are written in full before its old ones go."""
    room_by_node = room_for_writes_by_node(cluster)
    for shard in read_shards(cluster):
        if shard.index not in names or shard.node not in room_by_node:
            continue
        room = room_by_node[shard.node]
        if (shard.size_bytes or 0) > room:
            needs = f"Merging {shard.index} needs {show_size(shard.size_bytes)} on {shard.node}"
            message = f"{needs}, which has {show_size(room)} before its flood stage."
            raise Refused(message, "Free some disk first.")


def _count_live_segments(segments: list[dict[str, Any]]) -> int:
    """Until a refresh, searches still hold the segments that were merged away. Those do not count."""
    newest = max((segment["generation"] for segment in segments if segment["committed"]), default=-1)
    return sum(segment["committed"] or segment["generation"] > newest for segment in segments)


@condition("merge.merged")
def merged(reader: Reader, reply: Reply, names: list[str], most: int) -> Verdict:
    # Elasticsearch 7 answers only when the merge is over, which may be after eskit stopped listening.
    id = (reply or {}).get("task") or find_job(reader, MERGE_ACTION, names[0])
    job = read_job(reader, id) if id else None
    if job and job.state in ("failed", "cancelled"):
        return verdict_of(job)
    found = read_segments(reader, ",".join(names))
    copies = [(name, _count_live_segments(copy) <= most) for name in names for copy in found.get(name, ())]
    ready = sum(done for _, done in copies)
    if job and job.state == "running":
        detail = f"Task {job.id} is running. {ready} of {count(len(copies), 'shard copy')} merged."
        return Verdict("working", detail, ready / max(len(copies), 1))
    if left := [name for name in names if name not in found or (name, False) in copies]:
        detail = (
            f"Still over {count(most, 'segment')} in a shard: {some(left)}. New writes make new segments."
        )
        return Verdict("failed" if job or "_shards" in (reply or {}) else "absent", detail)
    return Verdict("done")


@condition("merge.released")
def merge_released(reader: Reader, reply: Reply, names: list[str], most: int) -> Verdict:
    found = read_segments(reader, ",".join(names))
    if left := [name for name in names if name not in found or any(len(c) > most for c in found[name])]:
        return Verdict("absent", f"Old segments are still in use: {some(left)}.")
    return Verdict("done")
