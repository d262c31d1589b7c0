"""Whether a copy of an index is whole, and whether it can be thrown away."""

from dataclasses import replace
from typing import Any

from eskit.base.text import count, shell_line, some
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.contents import read_document_count, read_writes
from eskit.cluster.model.server_tasks import Job, find_job, read_job
from eskit.cluster.model.settings import read_states
from eskit.cluster.model.shards import read_shards
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.aliases import alias_has_members, aliases_have_members
from eskit.commands.shared.index_steps import indices_unchanged
from eskit.commands.shared.tasks import verdict_of

Sent = dict[str, Reply] | None  # the replies to the job's requests, by path; `undo` fills it in
ACTION = "indices:data/write/reindex"
_CLEAN_UP = "The source is as it was. `eskit undo` removes the copy."


def _writer_of(reader: Reader, dest: str) -> str | None:
    return find_job(reader, ACTION, f" to [{dest}]")


@condition("reindex.can_start")
def can_start(reader: Reader, reply: Reply, source: str, uuid: str | None, dest: str) -> Verdict:
    # The server would make a missing index by itself, with the wrong mapping.
    if dest not in read_states(reader, [dest]) or read_writes(reader, dest):
        return Verdict("failed", f"{dest} is gone, or something else has written to it.")
    return indices_unchanged(reader, None, {source: uuid})


@condition("reindex.copied")
def copied(reader: Reader, reply: Reply, source: str, dest: str) -> Verdict:
    id = (reply or {}).get("task") or _writer_of(reader, dest)
    if id and (job := read_job(reader, id)):
        verdict = verdict_of(job)
        return (
            replace(verdict, detail=f"{verdict.detail} {_CLEAN_UP}") if verdict.state == "failed" else verdict
        )
    have, wanted = read_document_count(reader, dest), read_document_count(reader, source)
    detail = f"No task is copying, and {dest} has {have:,} of {count(wanted, 'document')}."
    return Verdict("done", detail) if have == wanted else Verdict("absent", f"{detail} {_CLEAN_UP}")


@condition("reindex.source_quiet")
def source_quiet(
    reader: Reader, reply: Reply, source: str, uuid: str | None, writes: int, then: str
) -> Verdict:
    if (same := indices_unchanged(reader, None, {source: uuid})).state != "done":
        return same
    if since := read_writes(reader, source) - writes:
        detail = f"{source} took {count(since, 'write')} after the copy began, which the copy may lack."
        return Verdict("failed", f"{detail} {then}")
    return Verdict("done")


@condition("reindex.complete")
def complete(reader: Reader, reply: Reply, source: str, uuid: str | None, writes: int, dest: str) -> Verdict:
    have, wanted = read_document_count(reader, dest), read_document_count(reader, source)
    remove = shell_line("eskit index delete", dest)
    then = f"Stop the writers, remove the copy with `{remove}`, and reindex again."
    if (quiet := source_quiet(reader, None, source, uuid, writes, then)).state != "done":
        return quiet
    if have != wanted:
        return Verdict(
            "failed", f"{source} has {count(wanted, 'document')}, and {dest} {have:,}. {_CLEAN_UP}"
        )
    return Verdict("done", f"Both have {count(have, 'document')}.")


@condition("reindex.can_swap")
def can_swap(
    reader: Reader, reply: Reply, alias: str, members: dict[str, Any], copy: dict[str, Any]
) -> Verdict:
    as_planned = alias_has_members(reader, None, alias, members)
    return complete(reader, None, **copy) if as_planned.state == "done" else as_planned


@condition("reindex.can_swap_all")
def can_swap_all(reader: Reader, reply: Reply, aliases: dict[str, Any], copy: dict[str, Any]) -> Verdict:
    as_planned = aliases_have_members(reader, None, aliases)
    return complete(reader, None, **copy) if as_planned.state == "done" else as_planned


@condition("reindex.unaliased")
def unaliased(reader: Reader, reply: Reply, dest: str) -> Verdict:
    state = read_states(reader, [dest]).get(dest)
    if state and state.aliases:
        return Verdict("absent", f"{dest} is behind {some(state.aliases)}.")
    return Verdict("done")


@condition("reindex.idle")
def idle(reader: Reader, reply: Reply, dest: str) -> Verdict:
    id = _writer_of(reader, dest)
    return Verdict("working", f"Task {id} stops at its next batch.") if id else Verdict("done")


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
) -> Verdict:
    """The copy holds nothing that the source lacks. The detail says what deleting it loses."""
    if (verdict := can_leave(reader, reply, source, uuid, dest, docs, writes, sent)).state != "done":
        return verdict
    if not (held := _writes_to(reader, dest)):
        return Verdict("done", f"The copy {dest}, with 0 documents.")
    job = _job(reader, sent)
    finished = job.state == "done" if job else not _writer_of(reader, dest)
    if verdict.detail and finished:
        return Verdict("failed", f"{source} has changed, so {dest} may hold documents that it lacks.")
    return Verdict("done", f"The copy {dest}, with {count(held, 'document')}.")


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
) -> Verdict:
    """The source can stand in for the copy. There is a detail only if the source has changed."""
    if indices_unchanged(reader, None, {source: uuid}).state != "done":
        return Verdict("failed", f"The source {source} is gone, so {dest} may be the only copy.")
    if not (held := _writes_to(reader, dest)):
        return Verdict("done")
    left = read_document_count(reader, source)
    since = 0 if writes is None else abs(read_writes(reader, source) - writes)
    if job := _job(reader, sent):
        # A running task's count lags. It is asked again once it has been stopped.
        own = held if job.state == "running" else job.docs_done or 0
    elif sent is not None and not _copy_replies(sent):
        own = 0
    else:
        own = docs if since else left  # with no task to ask, the most that it can have copied
    if held > own:
        return Verdict("failed", f"{dest} has taken writes beyond the job's own, which {source} may lack.")
    if held > left:
        return Verdict("failed", f"{dest} has {count(held, 'document')}, and {source} only {left:,}.")
    changed = (
        f"{source} took {count(since, 'write')} after the copy began: "
        f"what they changed or deleted may be only in {dest}, which the alias will no longer show."
    )
    return Verdict("done", changed if since else "")


def _writes_to(reader: Reader, dest: str) -> int:
    """Copying makes one write for each document, so this also counts those not yet refreshed."""
    empty = dest not in read_states(reader, [dest]) or _never_started(reader, dest)
    return 0 if empty else read_writes(reader, dest)


def _copy_replies(sent: Sent) -> list[Reply]:
    return [reply for path, reply in (sent or {}).items() if path.startswith("/_reindex?")]


def _job(reader: Reader, sent: Sent) -> Job | None:
    id = next((reply.get("task") for reply in _copy_replies(sent) if reply), None)
    return read_job(reader, id) if id else None


def _never_started(reader: Reader, index: str) -> bool:
    return all(
        shard.unassigned_reason == "INDEX_CREATED" for shard in read_shards(reader) if shard.index == index
    )
