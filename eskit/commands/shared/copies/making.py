"""Making a new index, and having the server copy documents into it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from eskit.base.errors import EskitError, Refused
from eskit.base.text import some
from eskit.base.units import show_size
from eskit.changes.conditions import Reply, Seen, Verdict, condition, expect
from eskit.changes.passes import Passes
from eskit.changes.plan import Check, Effect, Impact, Step
from eskit.cluster.inference.room import total_room_for_writes
from eskit.cluster.model.indices import Alias, Index, read_aliases
from eskit.cluster.model.server_tasks import find_job
from eskit.cluster.model.settings import Settings, read_states
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, exact, path
from eskit.commands.shared.copies.definition import Definition
from eskit.commands.shared.copies.identity import is_as_planned, note_copy, same_copy
from eskit.commands.shared.index_settings import describe_values, indices_have_settings
from eskit.commands.shared.index_steps import indices_deleted, indices_started, judge_refresh

ACTION = "indices:data/write/reindex"
BATCH = 1000
BATCH_BYTES = 10_000_000  # as stored; the server holds a batch in its heap several times over
Rate = Annotated[int | None, "Copy at most this many documents a second."]


def refuse_unreadable(sources: Sequence[Index]) -> None:
    unreadable = "so not all of its documents can be read."
    for index in sources:
        if index.status == "close":
            raise Refused(f"{index.name} is closed, {unreadable}", "Open it with `eskit index open`.")
        if index.health == "red":
            raise Refused(f"{index.name} is red, {unreadable}", "See `eskit health report`.")


def check_disk(cluster: Reader, size_bytes: int) -> None:
    room = total_room_for_writes(cluster)
    if room is not None and size_bytes > room:
        message = f"The copy needs about {show_size(size_bytes)}, and {show_size(room)} is free."
        raise Refused(message, "Past the flood stage all writes stop. Free some disk first.")


def batch_size(cluster: Reader, sources: Sequence[Index]) -> int:
    """How many documents the server is to copy at a time."""
    largest = max((index.primary_size_bytes or 0) // (index.docs or 1) for index in sources)
    size = min(max(BATCH_BYTES // (largest or 1), 1), BATCH)
    return cluster.as_first_planned(("batch", sources[0].name), lambda: size)


def remove_step(dest: str, expendable: Check) -> Step:
    return Step(
        f"Delete the copy {dest}",
        Request("DELETE", path("/{}", dest)),
        expect(indices_deleted, uuids={dest: None}),
        guard=expendable,
        loses=f"Whatever is in {dest}.",
        impacts=[Impact(Effect.OVERWRITTEN, [dest])],  # not DELETED: its aliases leave it in an earlier step
    )


def create_steps(dest: str, definition: Definition, expendable: Check) -> list[Step]:
    request = Request("PUT", path("/{}?wait_for_active_shards=0", dest), definition.body)
    check = expect(created, dest=dest, planned=definition.planned)
    steps = [
        Step(
            f"Create {dest}",
            request,
            check,
            expect(name_is_free, dest=dest),
            loses=definition.loses,
            undo=remove_step(dest, expendable),
        )
    ]
    if names := [alias.name for alias in definition.template_aliases]:
        actions = [{"remove": {"index": dest, "alias": name}} for name in names]
        summary = f"Take {dest} out of {some(names)}, where a template puts it and documents would show twice"
        request = Request("POST", "/_aliases", {"actions": actions})
        check = expect(unaliased, dest=dest)
        steps.append(Step(summary, request, check, expect(same_copy, dest=dest), incidental=True))
    for alias in definition.template_aliases:
        if alias.members and alias.write_index and not alias.declared_write_index:
            mark, unmark = _write_index_steps(alias, alias.write_index)
            steps = [mark, *steps, unmark]
    return steps


def _write_index_steps(alias: Alias, index: str) -> tuple[Step, Step]:
    """An alias of one index needs no write index. With a second, it refuses all writes unless it has one."""
    plain = alias.members[index]
    marked = plain | {"is_write_index": True}

    def step(summary: str, member: dict[str, Any], is_marked: bool) -> Step:
        return Step(
            summary,
            Request(
                "POST", "/_aliases", {"actions": [{"add": {"index": index, "alias": alias.name, **member}}]}
            ),
            expect(has_write_mark, alias=alias.name, index=index, is_marked=is_marked),
            expect(is_member, alias=alias.name, index=index, forms=[plain, marked]),
            repeatable=True,
        )

    mark = step(
        f"Mark {index} as the write index of {alias.name}, which the new index joins briefly", marked, True
    )
    unmark = step(f"Take the write index mark of {alias.name} off {index} again", plain, False)
    return replace(mark, undo=unmark), replace(unmark, incidental=True)


def settings_step(dest: str, values: Settings) -> Step:
    """Set values on the copy. Deleting it leaves nothing of them."""
    request = Request("PUT", path("/{}/_settings", dest), values)
    check = expect(indices_have_settings, names=[dest], values=values)
    return Step(
        f"{describe_values(values)} on {dest}", request, check, expect(same_copy, dest=dest), incidental=True
    )


def copy_step(
    sources: Sequence[Index],
    into: dict[str, str],
    check: Check,
    guard: Check,
    rate: int | None,
    slices: int | None = None,
    batch: int = BATCH,
    **options: str,
) -> Step:
    """`into` is the request's `dest`, and `options` stand beside it."""
    dest = into["index"]
    # The task's id is not known when the plan is made, but a block ends the task just as well.
    stop = Step(
        f"Stop the copying, by blocking writes to {dest}",
        Request("PUT", path("/{}/_settings", dest), {"index.blocks.write": "true"}),
        expect(idle, dest=dest),
        guard=expect(can_stop, dest=dest),
        long=True,
    )
    query = f"wait_for_completion=false&refresh=true&slices={slices or 'auto'}"
    if rate:
        query += f"&requests_per_second={rate}"
        # The server throttles by pausing between batches, so a slow copy needs small ones.
        rate_of_slice = rate // (slices or min(index.primaries or 1 for index in sources))
        batch = min(max(rate_of_slice, 1), batch)
    source = {"index": exact(index.name for index in sources), "size": batch}
    request = Request("POST", f"/_reindex?{query}", {"source": source, "dest": into, **options})
    return Step(f"Copy the documents into {dest}", request, check, guard, undo=stop, long=True)


def resumable(steps: Sequence[Step]) -> list[Step]:
    """For steps whose guards, or whose nature, make a second request harmless. A kill then stops none of them."""
    return [replace(step, repeatable=step.request is not None) for step in steps]


def refresh(passes: Passes) -> None:
    verdict = judge_refresh(passes.send("refresh"), 1)
    if verdict.state != "done":
        raise EskitError(f"The refresh failed. {verdict.detail}")


def running_task(reader: Reader, dest: str) -> str | None:
    return find_job(reader, ACTION, f" to [{dest}]")


def not_ours(dest: str) -> Verdict:
    said = f"{dest} does not have the planned mapping and settings, so somebody else may have made it."
    return Verdict("failed", f"{said} It is left alone: use another name.")


def _member(reader: Reader, alias: str, index: str) -> dict[str, Any] | None:
    found = read_aliases(reader).get(alias)
    return found.members.get(index) if found else None


@condition("copies.has_write_mark")
def has_write_mark(reader: Reader, reply: Reply, alias: str, index: str, is_marked: bool) -> Verdict:
    is_so = bool((_member(reader, alias, index) or {}).get("is_write_index")) == is_marked
    return Verdict("done") if is_so else Verdict("absent", f"Alias {alias} is not as expected on {index}.")


@condition("copies.is_member")
def is_member(reader: Reader, reply: Reply, alias: str, index: str, forms: list[dict[str, Any]]) -> Verdict:
    is_so = _member(reader, alias, index) in forms
    return Verdict("done") if is_so else Verdict("failed", f"Alias {alias} has changed on {index}.")


@condition("copies.name_is_free")
def name_is_free(reader: Reader, reply: Reply, dest: str) -> Verdict:
    return not_ours(dest) if dest in read_states(reader, [dest]) else Verdict("done")


@condition("reindex.created")
def created(
    reader: Reader, reply: Reply, dest: str, planned: dict[str, Any], seen: Seen = None, resumed: bool = False
) -> Verdict:
    """The copy has started. The first look at it records which index it is."""
    if seen and "copy" in seen:
        same = same_copy(reader, None, dest, seen)
        return indices_started(reader, reply, [dest]) if same.state == "done" else same
    started = indices_started(reader, reply, [dest])
    if started.state == "absent":
        return started
    was_just_made = bool(reply) and not resumed
    if not was_just_made and not is_as_planned(reader, dest, planned):
        return not_ours(dest)
    return replace(started, seen=note_copy(reader, dest))


@condition("reindex.unaliased")
def unaliased(reader: Reader, reply: Reply, dest: str) -> Verdict:
    state = read_states(reader, [dest]).get(dest)
    if state and state.aliases:
        return Verdict("absent", f"{dest} is behind {some(state.aliases)}.")
    return Verdict("done")


@condition("reindex.can_stop")
def can_stop(reader: Reader, reply: Reply, dest: str, seen: Seen = None) -> Verdict:
    """A block on the copy stops nobody but the task."""
    same = same_copy(reader, None, dest, seen)
    return unaliased(reader, None, dest) if same.state == "done" else same


@condition("reindex.idle")
def idle(reader: Reader, reply: Reply, dest: str) -> Verdict:
    id = running_task(reader, dest)
    return Verdict("working", f"Task {id} stops at its next batch.") if id else Verdict("done")
