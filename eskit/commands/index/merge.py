"""`eskit index merge`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from eskit.base.data import to_json
from eskit.base.errors import Refused, UsageError
from eskit.base.secrets import mask
from eskit.base.text import count, some
from eskit.changes.conditions import Reply, Seen, Verdict, condition, expect
from eskit.changes.plan import Plan, Risk, Step, Target
from eskit.cluster.model.contents import read_definition, read_document_count, read_writes
from eskit.cluster.model.indices import Index, read_aliases, read_streams
from eskit.cluster.model.server_tasks import read_job
from eskit.cluster.model.shard_writes import read_marks
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, batches, path
from eskit.commands.shared.assignments import Assignments
from eskit.commands.shared.copies.definition import TIER, define, refuse_incomplete_source
from eskit.commands.shared.copies.earlier import refuse_second_job
from eskit.commands.shared.copies.handover import (
    block_steps,
    expendable,
    handover_step,
    nothing_left_behind,
    proof,
    refuse_blocked,
    still_blocked,
)
from eskit.commands.shared.copies.identity import same_copy
from eskit.commands.shared.copies.making import (
    Rate,
    batch_size,
    check_disk,
    copy_step,
    create_steps,
    refuse_unreadable,
    resumable,
    running_task,
    settings_step,
)
from eskit.commands.shared.copies.mapping_diff import Mapping, mapping_digest, mapping_entries
from eskit.commands.shared.copies.mapping_file import MappingFile
from eskit.commands.shared.copies.overlay import laid_over
from eskit.commands.shared.filters import ALL, Filters
from eskit.commands.shared.index_settings import given_settings
from eskit.commands.shared.index_steps import Uuids, refreshed, uuids_of
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.new_names import check_new_name
from eskit.commands.shared.selection import (
    Names,
    nothing_selected,
    refuse_write_indices,
    select_to_change,
    target_of,
)
from eskit.commands.shared.tasks import verdict_of
from eskit.registry.declaration import operation

_MAY_DIFFER = (
    "_meta",
    "dynamic template",
)  # no document that is there depends on them, so the newest index's stand
_OF_MAPPING = ("index.analysis.", "index.similarity.")


@operation("index merge", Risk.MODIFY, example="eskit index merge 'logs-2025.01.*' --into logs-2025.01")
def index_merge(
    cluster: Reader,
    names: Names,
    *,
    into: Annotated[str, "The new index."],
    shards: Annotated[int | None, "Its number of primary shards. Default: that of the newest index."] = None,
    setting: Assignments = (),
    rate: Rate = None,
    filters: Filters = ALL,
) -> Plan:
    """Join small indices into a new one, such as a month of days.

    It refuses mappings that conflict, and rolls back if two documents have the same id. The aliases that all of
    them share move to the new index. The old ones stay, with writes blocked.
    """
    at_least(1, shards=shards, rate=rate)
    chosen = select_to_change(cluster, names, filters)
    if not chosen:
        return nothing_selected(chosen)
    refuse_second_job(cluster, chosen)
    check_new_name(cluster, into)
    _refuse_unfit(cluster, chosen)
    check_disk(cluster, sum(index.size_bytes or 0 for index in chosen))
    by_age = sorted(chosen, key=lambda index: (index.created_at or cluster.now, index.name))
    definitions = dict(
        zip(
            uuids_of(by_age),
            cluster.each(lambda one: read_definition(cluster, one.name), by_age),
            strict=True,
        )
    )
    _refuse_conflicts(definitions)
    mapping = laid_over({}, *(mapping for _, mapping in definitions.values()))
    given = {
        key: value
        for own, _ in definitions.values()
        for key, value in own.items()
        if key.startswith(_OF_MAPPING)
    }
    newest = by_age[-1].name
    given |= {key: value for key, value in definitions[newest][0].items() if key == TIER}
    definition = define(
        cluster, newest, into, MappingFile(mapping, {}, []), given | given_settings(setting, shards=shards)
    )

    uuids = uuids_of(chosen)
    steps = create_steps(
        into, definition, expect(expendable, sources=uuids, dest=into, planned=definition.planned)
    )
    steps += block_steps(cluster, chosen)
    for batch in batches(uuids):
        request = Request("POST", path("/{}/_refresh", batch))
        check = expect(refreshed, primaries=len(batch))
        steps.append(Step(f"Refresh {some(batch)}", request, check, repeatable=True, incidental=True))
    digests = {name: mapping_digest(mapping) for name, (_, mapping) in definitions.items()}
    guard = expect(can_start, sources=uuids, mappings=digests, dest=into)
    steps.append(
        copy_step(
            chosen,
            {"index": into, "op_type": "create"},
            expect(copied, dest=into),
            guard,
            rate,
            batch=batch_size(cluster, chosen),
        )
    )
    steps.append(Step(f"Compare {into} with the {len(chosen)} indices", None, expect(holds_all, dest=into)))
    steps += [settings_step(into, definition.afterwards)] if definition.afterwards else []
    moving, staying = _aliases(cluster, chosen)
    steps += [handover_step(cluster, chosen, into, moving)] if moving else []
    steps = [replace(step, rolls_back=True) for step in resumable(steps)]
    steps.append(
        Step("Make sure that no write was left behind", None, expect(nothing_left_behind, sources=uuids))
    )

    notes = [*chosen.notes, f"The settings are those of {newest}, the newest.", *definition.notes]
    notes.append(
        "The old indices stay, with writes blocked. A pattern that also matches the new one finds each document "
        "twice until you delete them."
    )
    if staying:
        notes.append(f"These aliases are not the same on all of them, so they stay: {some(staying, 10)}.")
    targets = [
        *map(target_of, chosen),
        Target("index", into, note="new"),
        *(Target("alias", one) for one in moving),
    ]
    diff = [one for one in definition.diff if one.name != TIER]
    return Plan(f"Merge {count(len(chosen), 'index')} into {into}", targets, steps, notes, diff=diff)


def _refuse_unfit(cluster: Reader, chosen: Sequence[Index]) -> None:
    if len(chosen) == 1:
        raise UsageError(
            f"Only {chosen[0].name} is selected.", "Name two or more, or use `eskit index reindex`."
        )
    refuse_unreadable(chosen)
    refuse_write_indices(cluster, chosen, "merge")
    refuse_blocked(cluster, chosen)
    for stream in read_streams(cluster).values():
        if backing := [index.name for index in chosen if index.name in stream.members]:
            message = (
                f"{some(backing)} belongs to data stream {stream.name}, which cannot take a merged index."
            )
            raise Refused(message, "Roll the stream over less often instead.")
    cluster.each(lambda index: refuse_incomplete_source(cluster, index.name), chosen)


def _refuse_conflicts(definitions: dict[str, tuple[dict[str, Any], Mapping]]) -> None:
    first: dict[tuple[str, str], tuple[str, Any]] = {}
    options = {
        key
        for _, mapping in definitions.values()
        for key, _ in mapping_entries(mapping)
        if key[0] == "mapping option"
    }
    for index, (settings, mapping) in definitions.items():
        entries = dict.fromkeys(options) | dict(mapping_entries(mapping))
        for kind, name in list(entries):
            parts = name.split(".")
            for length in range(1, len(parts) if kind == "field" else 0):
                entries.setdefault(("field", ".".join(parts[:length])), {"type": "object"})
        entries |= {("setting", key): value for key, value in settings.items() if key.startswith(_OF_MAPPING)}
        for (kind, name), value in entries.items():
            other, earlier = first.setdefault((kind, name), (index, value))
            if earlier != value and kind not in _MAY_DIFFER:
                was, now = (to_json(mask({name: one})[name]) for one in (earlier, value))
                message = f"The mappings conflict: {kind} {name} is {was} in {other}, and {now} in {index}."
                raise Refused(message, "Make them agree with `eskit index migrate`, or use --exclude.")


def _aliases(cluster: Reader, chosen: Sequence[Index]) -> tuple[list[str], list[str]]:
    """Those that can move, and those that would then show other documents than before."""
    moving, staying = [], []
    for name, alias in read_aliases(cluster).items():
        members = [alias.members.get(index.name) for index in chosen]
        if members[0] is not None and all(member == members[0] for member in members):
            moving.append(name)
        elif any(member is not None for member in members):
            staying.append(name)
    return moving, staying


@condition("merge.can_start")
def can_start(
    reader: Reader, reply: Reply, sources: Uuids, mappings: dict[str, str], dest: str, seen: Seen = None
) -> Verdict:
    for verdict in (still_blocked(reader, sources), same_copy(reader, None, dest, seen)):
        if verdict.state != "done":
            return verdict
    if read_writes(reader, dest):
        return Verdict("failed", f"{dest} has taken writes already.")
    now = reader.each(lambda name: mapping_digest(read_definition(reader, name)[1]), mappings)
    if changed := [name for name, digest in zip(mappings, now, strict=True) if digest != mappings[name]]:
        return Verdict("failed", f"The mapping of {some(changed)} has changed since the plan.")
    return Verdict("done", seen={"marks": read_marks(reader, sources)})


@condition("merge.copied")
def copied(reader: Reader, reply: Reply, dest: str, seen: Seen = None) -> Verdict:
    id = (reply or {}).get("task") or (seen or {}).get("task") or running_task(reader, dest)
    job = read_job(reader, id) if id else None
    if job is None:
        whole = holds_all(reader, None, dest, seen)
        return Verdict("done" if whole.state == "done" else "absent", f"No task is copying. {whole.detail}")
    verdict = replace(verdict_of(job), seen={"task": job.id})
    clashes = [failure.partition(": ")[0] for failure in job.failures if "version conflict" in failure]
    if verdict.state == "failed" and clashes:
        said = (
            f"{some(clashes)}: more than one of the indices has that id, and neither may overwrite the other."
        )
        return replace(verdict, detail=said)
    return verdict


@condition("merge.holds_all")
def holds_all(reader: Reader, reply: Reply, dest: str, seen: Seen = None) -> Verdict:
    """It has taken one write for each document of the sources, and holds as many: none replaced another."""
    marks = (seen or {}).get("marks")
    same = same_copy(reader, None, dest, seen)
    if same.state != "done" or not marks:
        return same if marks else Verdict("failed", "The copying has not begun.")
    wanted = sum(reader.each(lambda name: read_document_count(reader, name), marks))
    have, writes = read_document_count(reader, dest), read_writes(reader, dest)
    if not wanted == have == writes:
        return Verdict(
            "failed",
            f"The indices have {count(wanted, 'document')}, and {dest} {have:,}, from {count(writes, 'write')}.",
        )
    return proof(reader, marks, dest, f"It has all {count(have, 'document')}.")
