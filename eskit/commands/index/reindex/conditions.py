"""Whether a copy of an index is whole, and whether it can be thrown away.

The plan records the source: its UUID, its `mark` (history and sequence numbers) and its mapping. The journal's
`seen` records the copy once it exists, and the task once it is found. A job from the first release has only
the source's UUID and its number of `writes`.
"""

from dataclasses import replace
from typing import Any

from eskit.base.text import count, shell_line
from eskit.changes.conditions import Reply, Seen, Verdict, condition
from eskit.cluster.model.contents import read_created_by, read_document_count, read_writes, sample_matches
from eskit.cluster.model.server_tasks import Job, read_job
from eskit.cluster.model.settings import read_states
from eskit.cluster.model.shard_writes import read_marks, split_mark
from eskit.cluster.model.shards import read_shards
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.aliases import alias_has_members, aliases_have_members
from eskit.commands.shared.copies.identity import (
    is_as_planned,
    is_younger_than,
    made_anew,
    note_copy,
    read_mapping_digest,
    same_copy,
)
from eskit.commands.shared.copies.making import not_ours, running_task
from eskit.commands.shared.index_steps import indices_unchanged
from eskit.commands.shared.tasks import verdict_of

Sent = dict[str, Reply] | None  # the replies to the job's requests, by path; `undo` fills it in
_CLEAN_UP = "The source is as it was. `eskit undo` removes the copy."


def _start_over(dest: str) -> str:
    remove = shell_line("eskit index delete", dest)
    return f"Stop the writers, remove the copy with `{remove}`, and reindex again."


@condition("reindex.can_start")
def can_start(
    reader: Reader,
    reply: Reply,
    source: str,
    uuid: str | None,
    dest: str,
    mapping: str | None = None,
    seen: Seen = None,
) -> Verdict:
    # The server would make a missing index by itself, with the wrong mapping.
    if dest not in read_states(reader, [dest]) or read_writes(reader, dest):
        return Verdict("failed", f"{dest} is gone, or something else has written to it.")
    same = same_copy(reader, None, dest, seen)
    if same.state != "done":
        return same
    same = _same_source(reader, source, uuid, mapping, _start_over(dest))
    if same.state != "done":
        return same
    now = note_copy(reader, dest)
    if seen and seen.get("copy_mapping") not in (None, now["copy_mapping"]):
        return Verdict("failed", f"The mapping of {dest} has changed since it was made. {_CLEAN_UP}")
    return Verdict("done", seen=now)


@condition("reindex.copied")
def copied(reader: Reader, reply: Reply, source: str, dest: str, seen: Seen = None) -> Verdict:
    job = _find_task(reader, dest, reply, seen)
    same = _same_copy_as_task(reader, dest, seen, job)
    if same.state != "done":
        return same
    if job:
        verdict = replace(verdict_of(job), seen={"task": job.id})
        if verdict.state == "failed":
            return replace(verdict, detail=f"{verdict.detail} {_CLEAN_UP}")
        return verdict
    have = read_document_count(reader, dest)
    wanted = read_document_count(reader, source)
    detail = f"No task is copying, and {dest} has {have:,} of {count(wanted, 'document')}."
    if have != wanted:
        return Verdict("absent", f"{detail} {_CLEAN_UP}")
    if not sample_matches(reader, dest, source):
        return Verdict("failed", f"{detail} They are not those of {source}. {_start_over(dest)}")
    return Verdict("done", detail)


def _same_copy_as_task(reader: Reader, dest: str, seen: Seen, job: Job | None) -> Verdict:
    same = same_copy(reader, None, dest, seen)
    if same.state != "done" or job is None or "copy" in (seen or {}):
        return same
    return made_anew(dest) if is_younger_than(reader, dest, job) else same


def _same_source(reader: Reader, source: str, uuid: str | None, mapping: str | None, then: str) -> Verdict:
    same = indices_unchanged(reader, None, {source: uuid})
    if same.state != "done":
        return same
    if mapping is not None and read_mapping_digest(reader, source) != mapping:
        said = f"The mapping of {source} has changed since the plan, and the copy lacks that change."
        return Verdict("failed", f"{said} {then}")
    return Verdict("done")


def _source_change(reader: Reader, source: str, writes: int | None, mark: str | None) -> tuple[bool, int]:
    """Whether the source was restored since the plan, and if not, how many writes it took."""
    if writes is None:
        return False, 0
    history, total = split_mark(read_marks(reader, [source])[source])
    was_restored = total < writes
    if mark is not None:
        planned_history, _ = split_mark(mark)
        was_restored = history != planned_history
    return was_restored, 0 if was_restored else total - writes


@condition("reindex.source_quiet")
def source_quiet(
    reader: Reader,
    reply: Reply,
    source: str,
    uuid: str | None,
    writes: int,
    then: str,
    mark: str | None = None,
    mapping: str | None = None,
) -> Verdict:
    same = indices_unchanged(reader, None, {source: uuid})
    if same.state != "done":
        return same
    was_restored, since = _source_change(reader, source, writes, mark)
    if was_restored:
        return Verdict("failed", f"{source} was restored after the copy began, so the two may differ. {then}")
    if since:
        detail = f"{source} took {count(since, 'write')} after the copy began, which the copy may lack."
        return Verdict("failed", f"{detail} {then}")
    return _same_source(reader, source, uuid, mapping, then)


@condition("reindex.complete")
def complete(
    reader: Reader,
    reply: Reply,
    source: str,
    uuid: str | None,
    writes: int,
    dest: str,
    mark: str | None = None,
    mapping: str | None = None,
    seen: Seen = None,
) -> Verdict:
    """The copy is the job's own, holds every document of the source, and has taken no other write."""
    same = same_copy(reader, None, dest, seen)
    if same.state != "done":
        return same
    have = read_document_count(reader, dest)
    wanted = read_document_count(reader, source)
    quiet = source_quiet(reader, None, source, uuid, writes, _start_over(dest), mark, mapping)
    if quiet.state != "done":
        return quiet
    # Copying makes one write for each document.
    others = read_writes(reader, dest) - wanted
    if others > 0:
        said = f"{dest} took {count(others, 'write')} beyond the job's own, so it may differ from {source}."
        return Verdict("failed", f"{said} {_start_over(dest)}")
    if have != wanted:
        said = f"{source} has {count(wanted, 'document')}, and {dest} {have:,}."
        return Verdict("failed", f"{said} {_CLEAN_UP}")
    return Verdict("done", f"Both have {count(have, 'document')}.")


@condition("reindex.can_swap")
def can_swap(
    reader: Reader, reply: Reply, alias: str, members: dict[str, Any], copy: dict[str, Any], seen: Seen = None
) -> Verdict:
    as_planned = alias_has_members(reader, None, alias, members)
    return complete(reader, None, seen=seen, **copy) if as_planned.state == "done" else as_planned


@condition("reindex.can_swap_all")
def can_swap_all(
    reader: Reader, reply: Reply, aliases: dict[str, Any], copy: dict[str, Any], seen: Seen = None
) -> Verdict:
    as_planned = aliases_have_members(reader, None, aliases)
    return complete(reader, None, seen=seen, **copy) if as_planned.state == "done" else as_planned


@condition("reindex.expendable")
def expendable(
    reader: Reader,
    reply: Reply,
    source: str,
    uuid: str | None,
    dest: str,
    docs: int,
    writes: int | None = None,
    sent: Sent = None,
    mark: str | None = None,
    planned: dict[str, Any] | None = None,
    seen: Seen = None,
) -> Verdict:
    """The copy holds nothing that the source lacks. The detail says what deleting it loses."""
    verdict = can_leave(reader, reply, source, uuid, dest, docs, writes, sent, mark, seen)
    if verdict.state != "done":
        return verdict
    was_never_seen = "copy" not in (seen or {}) and dest in read_states(reader, [dest])
    if was_never_seen and planned and not is_as_planned(reader, dest, planned):
        return not_ours(dest)
    held = _writes_to(reader, dest)
    job = _task_of_job(reader, dest, sent, seen)
    if held:
        was_restored, since = _source_change(reader, source, writes, mark)
        has_finished = job is None or job.state == "done"
        if was_restored or (since and has_finished):
            return Verdict("failed", f"{source} has changed, so {dest} may hold documents that it lacks.")
    # Once the task has been stopped, only its id leads to what it wrote.
    task = {"task": job.id} if job else {}
    return Verdict("done", f"The copy {dest}, with {count(held, 'document')}.", seen=task)


@condition("reindex.can_leave")
def can_leave(
    reader: Reader,
    reply: Reply,
    source: str,
    uuid: str | None,
    dest: str,
    docs: int,
    writes: int | None = None,
    sent: Sent = None,
    mark: str | None = None,
    seen: Seen = None,
) -> Verdict:
    """The source can stand in for the copy. There is a detail only if the source has changed."""
    if indices_unchanged(reader, None, {source: uuid}).state != "done":
        return Verdict("failed", f"The source {source} is gone, so {dest} may be the only copy.")
    if dest not in read_states(reader, [dest]):
        return Verdict("done")
    job = _task_of_job(reader, dest, sent, seen)
    same = _same_copy_as_task(reader, dest, seen, job)
    if same.state != "done":
        return same
    held = _writes_to(reader, dest)
    if not held:
        return Verdict("done")
    if held > _own_writes(reader, source, dest, held, job, sent):
        return Verdict("failed", f"{dest} has taken writes beyond the job's own, which {source} may lack.")
    left = read_document_count(reader, source)
    if held > left:
        return Verdict("failed", f"{dest} has {count(held, 'document')}, and {source} only {left:,}.")
    was_restored, since = _source_change(reader, source, writes, mark)
    hidden = f"may be only in {dest}, which the alias will no longer show."
    if was_restored:
        return Verdict("done", f"{source} was restored after the copy began: what it held before {hidden}")
    if since:
        took = f"{source} took {count(since, 'write')} after the copy began"
        return Verdict("done", f"{took}: what they changed or deleted {hidden}")
    return Verdict("done")


def _own_writes(reader: Reader, source: str, dest: str, held: int, job: Job | None, sent: Sent) -> int:
    """How many of the copy's `held` writes are known to be the job's."""
    if job and job.state == "running":
        return held  # its count lags, so it is asked again once it has been stopped
    if job:
        return read_created_by(reader, job.id)
    if sent is not None and not _copy_replies(sent):
        return 0
    # There is no task to ask, so the documents have to show it.
    return read_document_count(reader, dest) if sample_matches(reader, dest, source) else 0


def _writes_to(reader: Reader, dest: str) -> int:
    """Copying makes one write for each document, so this also counts those not yet refreshed."""
    is_empty = dest not in read_states(reader, [dest]) or _never_started(reader, dest)
    return 0 if is_empty else read_writes(reader, dest)


def _copy_replies(sent: Sent) -> list[Reply]:
    return [reply for path, reply in (sent or {}).items() if path.startswith("/_reindex?")]


def _task_of_job(reader: Reader, dest: str, sent: Sent, seen: Seen) -> Job | None:
    replies = _copy_replies(sent)
    return _find_task(reader, dest, replies[0], seen) if replies else None


def _find_task(reader: Reader, dest: str, reply: Reply, seen: Seen) -> Job | None:
    id = (reply or {}).get("task") or (seen or {}).get("task") or running_task(reader, dest)
    return read_job(reader, id) if id else None


def _never_started(reader: Reader, index: str) -> bool:
    shards = [shard for shard in read_shards(reader) if shard.index == index]
    return all(shard.unassigned_reason == "INDEX_CREATED" for shard in shards)
