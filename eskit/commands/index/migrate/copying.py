"""The steps of a migration by copy, up to the proof."""

from dataclasses import replace
from typing import Any

from eskit.base.errors import Refused
from eskit.base.sealing import seal
from eskit.base.text import count
from eskit.changes.conditions import Reply, Seen, Verdict, condition, expect
from eskit.changes.passes import FOUND, FOUND_BODY, Passes
from eskit.changes.plan import Step
from eskit.cluster.model.contents import data_identity, read_document_count
from eskit.cluster.model.sequence_numbers import read_checkpoints
from eskit.cluster.model.server_tasks import read_job
from eskit.cluster.model.settings import read_states
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, path
from eskit.commands.index.migrate.catch_up import (
    Pair,
    Stop,
    caught_up,
    level,
    require_same_pair,
    send,
)
from eskit.commands.index.migrate.finishing import replicas_steps
from eskit.commands.index.migrate.wish import Wish
from eskit.commands.shared.copies.definition import Definition
from eskit.commands.shared.copies.handover import block_steps, expendable
from eskit.commands.shared.copies.identity import same_copy
from eskit.commands.shared.copies.making import (
    batch_size,
    copy_step,
    create_steps,
    refresh,
    running_task,
    settings_step,
)
from eskit.commands.shared.copies.mapping_diff import mapping_digest
from eskit.commands.shared.index_steps import uuids_of
from eskit.commands.shared.tasks import verdict_of

WINDOW = "index.max_result_window"
# A deleted document leaves its version behind for a minute, which would turn away a lower one from the source.
MEANWHILE = {"index.gc_deletes": "-1"}


def copy_steps(
    cluster: Reader, wish: Wish, dest: str, definition: Definition, rate: int | None, max_pause: float
) -> list[Step]:
    source = wish.source
    settings = definition.body["settings"]
    for own in (wish.old_settings, settings):
        if own.get("index.replication.type") == "SEGMENT" and own.get("index.number_of_replicas") != "0":
            message = (
                "Under segment replication a replica lags, so a search cannot prove that a copy is whole."
            )
            raise Refused(message, "Stop the writers, and use `eskit index reindex`.")
    pair = Pair(
        source=source.name,
        identity=data_identity(read_states(cluster, [source.name])[source.name]),
        dest=dest,
        mapping=mapping_digest(wish.old_mapping),
        overlays=seal(wish.overlays),
        page=min(10_000, *(int(own.get(WINDOW) or 10_000) for own in (wish.old_settings, settings))),
        batch=batch_size(cluster, [source]),
    )
    batch = min(pair["batch"], pair["page"])
    # This passes over what the sample has copied. A pass must also replace a document of the same version.
    once = {"index": dest, "version_type": "external"}

    def copying(query: Any, into: dict[str, str], **more: int) -> Request:
        taken = {"index": source.name, "size": batch, "query": query}
        return Request("POST", "/_reindex", {"source": taken, "dest": into, "conflicts": "proceed", **more})

    refreshing = Request("POST", path("/{}/_refresh", [source.name, dest]))
    by_ids = {"ids": {"values": FOUND}}
    each_pass = {
        "refresh": refreshing,
        "mapping": Request("PUT", path("/{}/_mapping", dest), FOUND_BODY),
        "delete": Request(
            "POST", path(f"/{{}}/_delete_by_query?scroll_size={batch}", dest), {"query": by_ids}
        ),
        "copy": copying(by_ids, once | {"version_type": "external_gte"}),
    }
    fields = [one.name for one in definition.diff if one.kind == "field" and one.change == "changed"]
    can_go = expect(expendable, sources=uuids_of([source]), dest=dest, planned=definition.planned)
    sample = Step(
        f"Try the new definition on a sample of {source.name}",
        None,
        expect(sample_fits, pair=pair, fields=fields[:100]),
        repeats={"refresh": refreshing, "copy": copying(FOUND, once, max_docs=pair["batch"])},
        incidental=True,
    )
    is_ours = expect(same_copy, dest=dest)
    bulk = copy_step(
        [source],
        once,
        expect(bulk_copied, source=source.name, dest=dest),
        is_ours,
        rate,
        batch=batch,
        conflicts="proceed",
    )
    making = [*create_steps(dest, definition, can_go), sample, bulk]
    catch_up = Step(
        "Catch up with the writes since, in passes",
        None,
        expect(caught_up, pair=pair, max_pause=max_pause),
        repeats=each_pass,
        cutover="before",
        incidental=True,
    )
    last = Step(
        "Make the last pass, and compare", None, expect(level, pair=pair), repeats=each_pass, incidental=True
    )
    settle = replace(
        settings_step(dest, definition.afterwards),
        undo=settings_step(dest, {key: settings[key] for key in definition.afterwards}),
    )
    return [
        *(replace(step, rolls_back=True) for step in making),
        *replicas_steps(source, dest),
        catch_up,
        *(replace(step, cutover="paused") for step in (*block_steps(cluster, [source]), last, settle)),
    ]


@condition("migrate.sample_fits")
def sample_fits(
    reader: Reader,
    reply: Reply,
    pair: Pair,
    fields: list[str],
    seen: Seen = None,
    passes: Passes | None = None,
) -> Verdict:
    """It also notes, before the first document is copied, from where on the passes must copy again."""
    assert passes
    try:
        require_same_pair(reader, pair, seen)
        starts = [one.replicated for one in read_checkpoints(reader, pair["source"])]
        refresh(passes)
        passes.report(
            Verdict(
                "working", "Copying the sample.", seen={"copied_to": (seen or {}).get("copied_to") or starts}
            )
        )
        share = pair["batch"] / max(read_document_count(reader, pair["source"]), pair["batch"])
        queries = [{"function_score": {"random_score": {}, "boost_mode": "replace", "min_score": 1 - share}}]
        if fields and share < 1:  # a field that few documents have
            queries.append({"bool": {"should": [{"exists": {"field": name}} for name in fields]}})
        replies = [send(passes, "copy", query) for query in queries]
    except Stop as stop:
        return Verdict("failed", str(stop))
    return Verdict("done", f"It took {count(sum(one['created'] for one in replies), 'document')}.")


@condition("migrate.copied")
def bulk_copied(reader: Reader, reply: Reply, source: str, dest: str, seen: Seen = None) -> Verdict:
    same = same_copy(reader, None, dest, seen)
    if same.state != "done":
        return same
    id = (reply or {}).get("task") or (seen or {}).get("task") or running_task(reader, dest)
    job = read_job(reader, id) if id else None
    if job is None:
        if not id and 2 * read_document_count(reader, dest) < read_document_count(reader, source):
            return Verdict("absent", "No task is copying.")
        return Verdict("done", "No task is copying. The passes copy whatever is missing.")
    return replace(verdict_of(job), seen={"task": job.id})
