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
from eskit.cluster.model.indices import Index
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
    if names := definition.template_aliases:
        actions = [{"remove": {"index": dest, "alias": name}} for name in names]
        summary = f"Take {dest} out of {some(names)}, where a template puts it and documents would show twice"
        request = Request("POST", "/_aliases", {"actions": actions})
        check = expect(unaliased, dest=dest)
        steps.append(Step(summary, request, check, expect(same_copy, dest=dest), incidental=True))
    return steps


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
