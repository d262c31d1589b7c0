"""The reindex action. Unlike `index reindex`, it sends the file's own request, and may write to an old index."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from eskit.base.errors import NotFound, Refused
from eskit.base.text import some
from eskit.changes.conditions import Reply, Seen, Verdict, condition, expect
from eskit.changes.keep_list import refuse_kept
from eskit.changes.plan import Call, Change, Plan, Risk, Step, Target
from eskit.cluster.model.indices import read_groups, read_hidden, read_indices
from eskit.cluster.model.server_tasks import read_job
from eskit.cluster.model.settings import read_states
from eskit.cluster.model.shard_writes import read_marks, split_mark
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, exact
from eskit.commands.curator.run.work import Work
from eskit.commands.shared.copies.handover import expendable
from eskit.commands.shared.copies.identity import note_copy
from eskit.commands.shared.copies.making import check_disk, refuse_unreadable, remove_step, running_task
from eskit.commands.shared.index_steps import still_the_same, uuids_of
from eskit.commands.shared.new_names import check_new_name, holder_of
from eskit.commands.shared.selection import target_of
from eskit.commands.shared.snapshots.restoring import names_free
from eskit.commands.shared.tasks import verdict_of
from eskit.curator.action_file import MIGRATION, SELECTION
from eskit.curator.lists import expand
from eskit.curator.new_names import dated_name
from eskit.curator.values import Values


def reindex(work: Work) -> None:
    options = work.options
    source, dest = options["request_body"]["source"], options["request_body"]["dest"]["index"]
    given = source["index"] if isinstance(source["index"], list) else source["index"].split(",")
    if source["index"] == SELECTION:
        given = found = work.indices()
    else:
        work.outcome.targets = found = given if "remote" in source else _behind(work.cluster, given)
    if dest == MIGRATION:
        pairs = [([name], options["migration_prefix"] + name + options["migration_suffix"]) for name in found]
    else:
        # The names stay as they are given, since an alias may have a filter.
        pairs = (
            [(given, dated_name(dest, work.cluster.now) if dest.startswith("<") else dest)] if given else []
        )
    for sources, into in pairs:
        stored = Call("index reindex", {"source": ",".join(sources), "dest": into})
        work.changes.append(Change(stored, Risk.MODIFY, partial(_plan, sources, into, options)))


def _behind(cluster: Reader, names: Collection[str]) -> list[str]:
    hidden = {name for name, is_hidden in read_hidden(cluster).items() if is_hidden}
    found = expand(names, read_indices(cluster), read_groups(cluster), hidden)
    if not found:
        raise NotFound(f"No index matches '{some(names)}'.", "`eskit index list` shows what exists.")
    return sorted(found)


def _plan(names: list[str], dest: str, options: Values, cluster: Reader) -> Plan:
    exact(dest)
    body = options["request_body"]
    is_remote = "remote" in body["source"]
    sources = [] if is_remote else [read_indices(cluster)[name] for name in _behind(cluster, names)]
    refuse_unreadable(sources)
    check_disk(cluster, sum(index.size_bytes or 0 for index in sources))
    query = {
        key: options[key] for key in ("refresh", "requests_per_second", "slices", "wait_for_active_shards")
    }
    query |= {"timeout": f"{options['timeout']}s", "wait_for_completion": False}
    request = Request(
        "POST",
        "/_reindex?"
        + "&".join(f"{key}={value}".lower() for key, value in query.items() if value is not None),
        body | {"source": body["source"] | {"index": names}, "dest": body["dest"] | {"index": dest}},
    )
    step = Step(
        f"Copy the documents of {some(names)} into {dest}", request, expect(copied, dest=dest), long=True
    )
    targets = [target_of(index, "only read") for index in sources]
    if holder_of(cluster, dest):
        old = [read_indices(cluster)[name] for name in _behind(cluster, [dest])]
        if system := [index.name for index in old if index.system]:
            raise Refused(f"Will not write to {some(system)}: it is a system index.")
        step = replace(step, guard=still_the_same(old))
        if body["dest"].get("op_type") != "create" or "script" in body:
            refuse_kept(cluster, uuids_of(old), "overwrite documents of")
            step = replace(step, loses=f"Each document of {dest} that has the id of a copied one.")
        targets += [target_of(index, "written to") for index in old]
        return Plan(f"Reindex {some(names)} into {dest}", targets, [step])
    check_new_name(cluster, dest)
    undo = remove_step(dest, expect(expendable, sources=uuids_of(sources), dest=dest, planned=None))
    step = replace(step, guard=expect(names_free, names=[dest]), undo=None if is_remote else undo)
    notes = [f"{dest} gets its mapping and settings from any template, and not from its source."]
    return Plan(
        f"Reindex {some(names)} into {dest}", [*targets, Target("index", dest, note="new")], [step], notes
    )


@condition("curator.copied")
def copied(reader: Reader, reply: Reply, dest: str, seen: Seen = None) -> Verdict:
    id = (reply or {}).get("task") or (seen or {}).get("task") or running_task(reader, dest)
    job = read_job(reader, id) if id else None
    if not job:
        return Verdict("unknown", f"No task is copying into {dest}, and none has left a result.")
    verdict = replace(verdict_of(job), seen={"task": job.id})
    if verdict.state == "working" or dest not in read_states(reader, [dest]):
        return verdict
    # For an undo, which deletes the copy only if it has taken no write since. A late look cannot tell.
    marks = read_marks(reader, [dest])
    is_untouched = split_mark(marks[dest])[1] <= (job.docs_done or 0)
    proved = {"proved": marks if is_untouched else {}}
    return replace(verdict, seen=verdict.seen | note_copy(reader, dest) | proved)
