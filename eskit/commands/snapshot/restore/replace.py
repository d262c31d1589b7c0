"""Restoring over indices that exist.

The snapshot's data is first restored as temporary copies, and those stay until the real names are whole
again. So at every moment the cluster holds the old data or the new. A clone of the old index could not
promise that: an index that needs replacing is often red or closed, and neither can be cloned.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from eskit.base.errors import Refused
from eskit.base.text import some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.keep_list import refuse_kept
from eskit.changes.plan import Check, Effect, Impact, Step
from eskit.cluster.model.contents import data_identity
from eskit.cluster.model.indices import Index, read_aliases, read_hidden, read_indices, read_streams
from eskit.cluster.model.mounts import read_mounts
from eskit.cluster.model.settings import read_states
from eskit.cluster.model.snapshots import read_shard_counts
from eskit.cluster.readers.reader import Reader, optional
from eskit.cluster.requests import Request, path
from eskit.commands.shared.index_steps import delete_steps, indices_closed, no_write_index, still_the_same
from eskit.commands.shared.selection import contents, refuse_write_indices
from eskit.commands.shared.snapshots.restoring import Extras, Restoration, indices_restored, restore_step
from eskit.commands.shared.snapshots.trial import are_trial_copies, temporary_copies, trial_steps


def to_replace(cluster: Reader, what: Restoration, asked: Collection[str]) -> dict[str, Index]:
    """The indices that are in the way, by the name in the snapshot."""
    existing = read_indices(cluster)
    old = {source: existing[name] for source, name in what.new_names.items() if name in existing}
    names = [index.name for index in old.values()]
    refuse_kept(cluster, names, "replace")
    for stream in read_streams(cluster).values():
        if stream.name in what.new_streams or set(names).intersection(stream.indices):
            message = f"Will not replace data stream {stream.name}, or any index of it."
            raise Refused(message, "Restore beside it with --prefix, or leave it out with --exclude.")
    refuse_write_indices(cluster, _working(old.values()), "replace")
    # A leading dot has to be asked for, but the snapshot's listing shows no other way of hiding.
    unasked = [index.name for source, index in old.items() if source not in asked and source[0] != "."]
    if hidden := [name for name in unasked if read_hidden(cluster).get(name)]:
        hint = "Name it exactly with --index, or leave it out with --exclude."
        raise Refused(f"Will not replace {some(hidden)}: it is hidden, and only a pattern matches it.", hint)
    if mounted := [mount.index for mount in read_mounts(cluster) if mount.index in names]:
        hint = "Restore beside it with --prefix, or unmount it with `eskit index delete`."
        raise Refused(f"Will not replace {some(mounted)}: it is a searchable snapshot.", hint)
    return {source: index for source, index in old.items() if source in what.indices}


def _working(indices: Iterable[Index]) -> list[Index]:
    """A red or closed write index takes no writes that could be cut off, and restoring it is the cure."""
    return [index for index in indices if index.health != "red" and index.status != "close"]


def without(what: Restoration, sources: Collection[str]) -> Restoration:
    return replace(what, indices=[name for name in what.indices if name not in sources])


def replace_steps(
    cluster: Reader, what: Restoration, old: dict[str, Index], extras: Extras
) -> tuple[list[Step], list[str]]:
    """The steps of the whole restore, and notes. Nothing is lost until every trial has worked."""
    ref = what.snapshot.ref
    shards = optional(read_shard_counts, cluster, what.snapshot.repo, what.snapshot.name) or {}
    # The server restores over a closed index only if that has as many shards.
    unlike = [one for one, index in old.items() if shards.get(one, index.primaries) != index.primaries]
    new = without(what, old)
    last = None if new.new_names else (unlike or list(old))[-1]
    trials: list[Step] = []
    swaps: list[Step] = []
    for sources, swap in (([one for one in old if one not in unlike], _overwrite), (unlike, _recreate)):
        for lot in temporary_copies(cluster, what.snapshot, sources, "replace"):
            going, copies = [old[source] for source in lot.indices], list(lot.new_names.values())
            states = read_states(cluster, [index.name for index in going])
            before = {name: data_identity(state) for name, state in states.items()}
            make, tally, remove = trial_steps(cluster, lot, extras.anywhere)
            remove = replace(remove, guard=expect(copies_not_needed, ref=ref, old=before, copies=copies))
            trials += [replace(make, undo=remove), tally]
            # The global state comes once, with the last restore.
            own = replace(extras, no_aliases=not extras.aliases)
            own = own if last in lot.indices else replace(own, global_state=False)
            bring = restore_step(cluster, replace(what, indices=lot.indices, streams=()), own)
            if extras.aliases:
                bring = replace(bring, impacts=[Impact(Effect.ALIASES_REPLACED, [one.name for one in going])])
            swaps += swap(going, bring, expect(replaceable, ref=ref, old=before, copies=copies))
            if swap is _recreate and not extras.aliases:
                swaps += _put_aliases_back(cluster, going)
            swaps.append(remove)
    if new.new_names:
        swaps.append(restore_step(cluster, new, extras))
    return [*trials, *swaps], _notes(cluster, old, unlike, extras)


def _loss(going: list[Index]) -> str:
    names = some(index.name for index in going)
    return f"What is now in {names} ({contents(going)}), with every write and mapping since the snapshot."


def _overwrite(going: list[Index], bring: Step, guard: Check) -> list[Step]:
    """The name never falls free, so no client can create an index there, and the aliases stay."""
    impacts = [*bring.impacts, Impact(Effect.OVERWRITTEN, [index.name for index in going])]
    steps = [replace(bring, guard=guard, loses=f"{_loss(going)} {bring.loses}".strip(), impacts=impacts)]
    names = [index.name for index in going if index.status != "close"]
    if not names:
        return steps
    reopen = Step(
        f"Open {some(names)}",
        Request("POST", path("/{}/_open?wait_for_active_shards=0", names)),
        expect(indices_opened, names=names),
        guard=still_the_same(going),  # whoever has restored over it meanwhile wants it open too
    )
    request = Request("POST", path("/{}/_close?wait_for_active_shards=0", names))
    close = Step(f"Close {some(names)}", request, expect(indices_closed, names=names), guard, undo=reopen)
    return [replace(close, impacts=[Impact(Effect.CLOSED, names)]), *steps]


def _recreate(going: list[Index], bring: Step, guard: Check) -> list[Step]:
    impacts = [Impact(Effect.RECREATED, [index.name for index in going])]
    deletes = [replace(one, guard=guard, loses=_loss(going), impacts=impacts) for one in delete_steps(going)]
    return [*deletes, bring]


def _put_aliases_back(cluster: Reader, going: list[Index]) -> list[Step]:
    actions = [
        {"add": {"index": index.name, "alias": alias.name, **alias.members[index.name]}}
        for alias in read_aliases(cluster).values()
        for index in going
        if index.name in alias.members
    ]
    summary = f"Put back the aliases of {some(index.name for index in going)}"
    request = Request("POST", "/_aliases", {"actions": actions})
    return [Step(summary, request, expect(aliases_put_back, actions=actions))] if actions else []


def _notes(cluster: Reader, old: dict[str, Index], unlike: list[str], extras: Extras) -> list[str]:
    states = read_states(cluster, [index.name for index in old.values()])
    aliases = some(sorted({alias for state in states.values() for alias in state.aliases}), 20) or "none"
    notes = [
        f"A replaced index takes the snapshot's aliases in place of its own ({aliases})."
        if extras.aliases
        else f"A replaced index keeps its present aliases ({aliases}); see --aliases for the snapshot's.",
        "The data is restored twice: first as a hidden trial copy, which stays until the real index is "
        "whole. Meanwhile that index cannot be searched or written.",
    ]
    if unlike:
        names = some(old[source].name for source in unlike)
        notes.append(f"Deleted first, as the snapshot has another shard count: {names}. Stop its writers.")
    return notes


@condition("drill.intact")
def old_data_intact(reader: Reader, reply: Reply, old: dict[str, str]) -> Verdict:
    """Each name still has the index, and the data, that it had when the plan was made."""
    if changed := _changed(reader, old):
        return Verdict("failed", f"Deleted or overwritten since the plan: {some(changed)}.")
    return Verdict("done")


def _changed(reader: Reader, old: dict[str, str]) -> list[str]:
    states = read_states(reader, old)
    return [name for name in old if name not in states or data_identity(states[name]) != old[name]]


@condition("drill.replaceable")
def replaceable(reader: Reader, reply: Reply, ref: str, old: dict[str, str], copies: list[str]) -> Verdict:
    """The old indices may go, because whole copies of the new ones are in the cluster."""
    if indices_restored(reader, {}, ref, copies, temporary=True).state != "done":
        return Verdict("failed", f"The trial copies are no longer whole: {some(copies)}.")
    verdict = old_data_intact(reader, reply, old)
    if verdict.state != "done":
        return verdict
    for stream in read_streams(reader).values():
        if joined := old.keys() & stream.indices:
            return Verdict(
                "failed", f"{some(sorted(joined))} has joined data stream {stream.name} since the plan."
            )
    working = _working(index for index in read_indices(reader).values() if index.name in old)
    return no_write_index(reader, reply, {index.name: index.uuid for index in working})


@condition("drill.spare")
def copies_not_needed(
    reader: Reader,
    reply: Reply,
    ref: str,
    old: dict[str, str],
    copies: list[str],
    destroyed: list[str] | None = None,
) -> Verdict:
    """The copies may go, because each name that this job has touched holds its old data or all of the new."""
    changed = [name for name in _changed(reader, old) if destroyed is None or name in destroyed]
    if changed and indices_restored(reader, {}, ref, changed).state != "done":
        said = f"{some(changed)} did not come back whole, so the snapshot's data is kept in {some(copies)}."
        return Verdict("failed", f"{said} Delete that once a restore with --replace has worked.")
    return are_trial_copies(reader, reply, ref, copies)


@condition("drill.opened")
def indices_opened(reader: Reader, reply: Reply, names: list[str]) -> Verdict:
    """Open, whatever their health: an index may have been red before it was closed."""
    shut = [name for name, state in read_states(reader, names).items() if state.closed]
    return Verdict("absent", f"Still closed: {some(shut)}.") if shut else Verdict("done")


@condition("drill.aliased")
def aliases_put_back(reader: Reader, reply: Reply, actions: list[dict[str, Any]]) -> Verdict:
    wanted = [(action["add"]["index"], action["add"]["alias"]) for action in actions]
    states = read_states(reader, dict(wanted))
    lacking = [alias for index, alias in wanted if index not in states or alias not in states[index].aliases]
    return Verdict("absent", f"Not put back: {some(lacking)}.") if lacking else Verdict("done")
