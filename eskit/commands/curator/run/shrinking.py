"""The shrink action, with the steps and the proof of `index migrate`."""

from dataclasses import replace
from functools import partial

from eskit.base.errors import Refused
from eskit.base.text import count, some
from eskit.changes.conditions import Reply, Seen, Verdict, condition, expect
from eskit.changes.plan import Call, Change, Plan, Risk, Step, Target
from eskit.cluster.inference.coverage import backup_note
from eskit.cluster.model.indices import Index, read_aliases, read_indices, read_streams
from eskit.cluster.model.nodes import read_nodes
from eskit.cluster.readers.reader import Reader
from eskit.commands.curator.run.indices import index_values, routing_setting, setting_text
from eskit.commands.curator.run.work import EmptyList, Work
from eskit.commands.shared.copies.handover import (
    handover_step,
    nothing_left_behind,
    refuse_blocked,
    still_blocked,
)
from eskit.commands.shared.copies.identity import same_copy
from eskit.commands.shared.copies.making import refuse_unreadable, resumable, settings_step
from eskit.commands.shared.copies.resizing import gather_steps, resize_steps
from eskit.commands.shared.index_settings import EXPAND, REPLICAS
from eskit.commands.shared.index_steps import Uuids, delete_steps, indices_deletable, uuids_of
from eskit.commands.shared.new_names import check_new_name
from eskit.commands.shared.selection import one_index, target_of
from eskit.curator.values import Values


def shrink(work: Work) -> None:
    options, shards = work.options, work.options["number_of_shards"]
    indices = read_indices(work.cluster)
    names = work.indices(only_open=True, stops_writes=True, destroys=options["delete_after"])
    if small := [name for name in names if (indices[name].primaries or 0) <= shards]:
        work.outcome.notes.append(
            f"Passed over, with at most {count(shards, 'shard')} already: {some(small)}."
        )
    names = [name for name in names if name not in small]
    if not names and not work.outcome.refused:
        raise EmptyList("The filters leave no index to shrink.")
    streams = read_streams(work.cluster).values()
    why = {name: f"it belongs to data stream {stream.name}" for stream in streams for name in stream.members}
    for name in work.refusing(names, why):
        dest = options["shrink_prefix"] + name + options["shrink_suffix"]
        stored = Call("index migrate", {"name": name, "shards": shards, "into": dest})
        work.changes.append(Change(stored, Risk.MODIFY, partial(_plan, name, dest, options)))


def _plan(name: str, dest: str, options: Values, cluster: Reader) -> Plan:
    source, shards = one_index(cluster, name), options["number_of_shards"]
    if (source.primaries or 0) % shards:
        message = f"{name} has {source.primaries} shards, which {shards} does not divide."
        raise Refused(message, "Change number_of_shards, or add a shards filter.")
    refuse_unreadable([source])
    refuse_blocked(cluster, [source])
    check_new_name(cluster, dest)
    given = {"index.number_of_shards": shards, REPLICAS: options["number_of_replicas"], EXPAND: None}
    given |= index_values(options["extra_settings"].get("settings", {}))
    given = {
        key: value if value is None or isinstance(value, list) else setting_text(value)
        for key, value in given.items()
    }
    gather = gather_steps(cluster, source, _nodes(cluster, options))
    resize = resize_steps(cluster, source, "shrink", dest, given)
    aliases = [alias.name for alias in read_aliases(cluster).values() if name in alias.members]
    last = [handover_step(cluster, [source], dest, aliases)] if aliases and options["copy_aliases"] else []
    # A source that stays is left as it was found: it takes writes, and is not pinned.
    releasing = [step.undo for step in (resize[0], *gather) if step.undo and not step.undo.loses]
    last += (
        _deleting(source, dest)
        if options["delete_after"]
        else [replace(one, incidental=True) for one in releasing]
    )
    # Until the first of these is sent, a failure takes everything back.
    last[:1] = [replace(step, cutover="paused") for step in last[:1]]
    if options["post_allocation"]:
        last.append(settings_step(dest, routing_setting(options["post_allocation"])))
    fate = (
        f"deleted once {dest} is proved whole; {backup_note(cluster, name)}"
        if options["delete_after"]
        else "stays"
    )
    targets = [target_of(source, fate), Target("index", dest, note="new")]
    return Plan(f"Shrink {name} into {dest}", targets, resumable([*gather, *resize, *last]))


def _nodes(cluster: Reader, options: Values) -> list[str]:
    wanted, filters = options["shrink_node"], options["node_filters"]
    fitting = [
        node.name
        for node in read_nodes(cluster)
        if node.holds_data
        and wanted in ("DETERMINISTIC", node.name)
        and node.name not in filters["exclude_nodes"]
        and (filters["permit_masters"] or not node.may_be_master)
    ]
    if not fitting:
        hint = "A node that may be master needs permit_masters: true. `eskit node list` shows the roles."
        raise Refused(f"No data node fits shrink_node ({wanted}) and node_filters.", hint)
    return fitting


def _deleting(source: Index, dest: str) -> list[Step]:
    guard = expect(is_replaced, sources=uuids_of([source]), dest=dest)
    return [replace(step, guard=guard) for step in delete_steps([source])]


@condition("curator.replaced")
def is_replaced(reader: Reader, reply: Reply, sources: Uuids, dest: str, seen: Seen = None) -> Verdict:
    """The source can go: its copy is there, and was proved to hold what it holds now."""
    verdicts = (
        still_blocked(reader, sources),
        same_copy(reader, None, dest, seen),
        nothing_left_behind(reader, None, sources, seen),
        indices_deletable(reader, None, sources),
    )
    return next((verdict for verdict in verdicts if verdict.state != "done"), Verdict("done"))
