"""Whether a force merge has brought each shard down to its number of segments."""

from typing import Any

from eskit.base.text import count, some
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.contents import read_segments
from eskit.cluster.model.server_tasks import find_job, read_job
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.tasks import verdict_of

ACTION = "indices:admin/forcemerge"


def _current(segments: list[dict[str, Any]]) -> int:
    """Until a refresh, searches still hold the segments that were merged away. Those do not count."""
    newest = max((segment["generation"] for segment in segments if segment["committed"]), default=-1)
    return sum(segment["committed"] or segment["generation"] > newest for segment in segments)


@condition("merge.merged")
def merged(reader: Reader, reply: Reply, names: list[str], most: int) -> Verdict:
    # Elasticsearch 7 answers only when the merge is over, which may be after eskit stopped listening.
    id = (reply or {}).get("task") or find_job(reader, ACTION, names[0])
    job = read_job(reader, id) if id else None
    if job and job.state in ("failed", "cancelled"):
        return verdict_of(job)
    found = read_segments(reader, ",".join(names))
    copies = [(name, _current(copy) <= most) for name in names for copy in found.get(name, ())]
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
def released(reader: Reader, reply: Reply, names: list[str], most: int) -> Verdict:
    found = read_segments(reader, ",".join(names))
    if left := [name for name in names if name not in found or any(len(c) > most for c in found[name])]:
        return Verdict("absent", f"Old segments are still in use: {some(left)}.")
    return Verdict("done")
