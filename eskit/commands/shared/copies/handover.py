"""Moving aliases from write-blocked indices to their copy, and back.

An earlier step has proved the copy whole, and noted as `proved` the marks that it and its sources then had.
Any write changes a mark, so the proof holds for as long as they stay.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from eskit.base.errors import Refused
from eskit.base.text import count, shell_line, some
from eskit.changes.conditions import Reply, Seen, Verdict, condition, expect
from eskit.changes.plan import Effect, Impact, Step
from eskit.cluster.model.indices import Index, read_aliases, read_indices
from eskit.cluster.model.settings import read_states
from eskit.cluster.model.shard_writes import read_marks
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request
from eskit.commands.shared.aliases import Members, aliases_have_members, aliases_step
from eskit.commands.shared.copies.identity import is_as_planned, is_resized_from, same_copy
from eskit.commands.shared.copies.making import not_ours, unaliased
from eskit.commands.shared.index_steps import Uuids, in_batches, indices_unchanged, uuids_of
from eskit.commands.shared.selection import contents
from eskit.commands.shared.write_block import WRITE, block_step, has_block

_OTHER_BLOCKS = ("read", "read_only", "read_only_allow_delete", "metadata")


def refuse_blocked(cluster: Reader, sources: Sequence[Index]) -> None:
    for name, state in read_states(cluster, uuids_of(sources)).items():
        for block in _OTHER_BLOCKS:
            if has_block(state, f"index.blocks.{block}"):
                lift = f"{shell_line('eskit index set', name)} --reset blocks.{block}"
                raise Refused(f"{name} has the block {block}.", f"Lift it first: `{lift}`.")


def block_steps(cluster: Reader, sources: Sequence[Index]) -> list[Step]:
    """For those that take writes."""
    states = read_states(cluster, uuids_of(sources))
    writable = [index for index in sources if not has_block(states[index.name], WRITE)]
    return [block_step(batch) for _, batch in in_batches(writable)]


def handover_step(cluster: Reader, sources: Sequence[Index], dest: str, aliases: Sequence[str]) -> Step:
    """Each alias is the same on all the sources."""
    before, after = _members(cluster, sources, dest, aliases)
    uuids = uuids_of(sources)
    back = replace(
        aliases_step(after, before),
        summary=f"Move {some(aliases)} back from {dest}",
        guard=expect(can_go_back, sources=uuids, dest=dest, aliases=after),
        previous={},
        abandons=[dest],
    )
    return replace(
        aliases_step(before, after),
        summary=f"Move {some(aliases)} to {dest}, in one request",
        guard=expect(can_hand_over, sources=uuids, dest=dest, aliases=before),
        previous={},
        undo=back,
        repeatable=True,  # the guard shows that they have not moved
    )


def replacing_step(cluster: Reader, source: Index, dest: str, aliases: Sequence[str]) -> Step:
    """Delete the source and give its name to an alias, in one request."""
    before, after = _members(cluster, [source], dest, aliases)
    after[source.name] = {dest: {}}
    actions = [{"add": {"index": dest, "alias": name, **members[dest]}} for name, members in after.items()]
    return Step(
        f"Delete {source.name}, and make {some(after)} point at {dest}, in one request",
        Request("POST", "/_aliases", {"actions": [*actions, {"remove_index": {"index": source.name}}]}),
        expect(aliases_have_members, aliases=after),
        guard=expect(can_hand_over, sources=uuids_of([source]), dest=dest, aliases=before),
        loses=f"The index {source.name} ({contents([source])}), once {dest} is proved to hold its documents.",
        impacts=[Impact(Effect.OVERWRITTEN, [source.name])],
        repeatable=True,
    )


def _members(
    cluster: Reader, sources: Sequence[Index], dest: str, aliases: Sequence[str]
) -> tuple[dict[str, Members], dict[str, Members]]:
    names = uuids_of(sources)
    before = {alias: read_aliases(cluster)[alias].members for alias in aliases}
    after = {}
    for alias, members in before.items():
        others = {name: member for name, member in members.items() if name not in names}
        after[alias] = others | {dest: members[sources[0].name]}
    return before, after


def proof(reader: Reader, marks: dict[str, str], dest: str, detail: str) -> Verdict:
    """For a copy that was found whole. `marks` are those that its sources had before it was compared."""
    now = read_marks(reader.again(), [*marks, dest])
    if written := [name for name in marks if now[name] != marks[name]]:
        return Verdict("failed", f"{some(written)} took writes in spite of the block.")
    return Verdict("done", detail, seen={"proved": now})


def _written_since_proof(reader: Reader, names: Sequence[str], seen: Seen) -> list[str]:
    proved = (seen or {}).get("proved", {})
    return [name for name, mark in read_marks(reader, names).items() if mark != proved.get(name)]


def still_blocked(reader: Reader, sources: Uuids) -> Verdict:
    if lifted := [
        name for name, state in read_states(reader, sources).items() if not has_block(state, WRITE)
    ]:
        return Verdict("failed", f"Somebody has lifted the write block of {some(lifted)}.")
    return indices_unchanged(reader, None, sources)


@condition("copies.can_hand_over")
def can_hand_over(
    reader: Reader, reply: Reply, sources: Uuids, dest: str, aliases: dict[str, Any], seen: Seen = None
) -> Verdict:
    for verdict in (
        still_blocked(reader, sources),
        same_copy(reader, None, dest, seen),
        unaliased(reader, None, dest),
        aliases_have_members(reader, None, aliases),
    ):
        if verdict.state != "done":
            return verdict
    states = read_states(reader, sources)
    common = set.intersection(*(set(state.aliases) for state in states.values()))
    if len(states) == 1 and (added := sorted(common - aliases.keys())):
        return Verdict("failed", f"{some(added)} was added to {some(states)} after the plan, and would stay.")
    if written := _written_since_proof(reader, [*sources, dest], seen):
        return Verdict("failed", f"{some(written)} took writes after the comparison.")
    return Verdict("done")


@condition("copies.nothing_left_behind")
def nothing_left_behind(reader: Reader, reply: Reply, sources: Uuids, seen: Seen = None) -> Verdict:
    same = indices_unchanged(reader, None, sources)
    if same.state != "done":
        return same
    if written := _written_since_proof(reader, list(sources), seen):
        return Verdict("failed", f"{some(written)} took writes after the comparison, which the copy lacks.")
    return Verdict("done", f"Left for you to delete, with writes blocked: {some(sources)}.")


@condition("copies.can_go_back")
def can_go_back(
    reader: Reader, reply: Reply, sources: Uuids, dest: str, aliases: dict[str, Any], seen: Seen = None
) -> Verdict:
    for verdict in (
        expendable(reader, None, sources, dest, None, seen),
        aliases_have_members(reader, None, aliases),
    ):
        if verdict.state != "done":
            return verdict
    if added := sorted(set(read_states(reader, [dest])[dest].aliases) - aliases.keys()):
        return Verdict("failed", f"{dest} is now also behind {some(added)}.")
    if written := _written_since_proof(reader, list(sources), seen):
        return Verdict("failed", f"{some(written)} has changed, so {dest} may hold documents that it lacks.")
    return Verdict("done")


@condition("copies.expendable")
def expendable(
    reader: Reader, reply: Reply, sources: Uuids, dest: str, planned: dict[str, Any] | None, seen: Seen = None
) -> Verdict:
    """The copy is the job's own, and no client has written to it. `planned` is None for a shrink or split."""
    if indices_unchanged(reader, None, sources).state != "done":
        return Verdict("failed", f"{some(sources)} is not all there, so {dest} may be the only copy.")
    state = read_states(reader, [dest]).get(dest)
    if state is None:
        return Verdict("done")
    same = same_copy(reader, None, dest, seen)
    if same.state != "done":
        return same
    if "copy" not in (seen or {}):
        is_ours = is_as_planned(reader, dest, planned) if planned else is_resized_from(reader, dest, *sources)
        if not is_ours:
            return not_ours(dest)
    if "proved" in (seen or {}):
        if _written_since_proof(reader, [dest], seen):
            back = "To go back and keep them, migrate again."
            return Verdict("failed", f"{dest} has taken writes that {some(sources)} lacks. {back}")
    elif state.aliases and not _has_only_template_aliases(reader, dest, state.aliases):
        return Verdict(
            "failed", f"{dest} is behind {some(state.aliases)}, so clients may have written to it."
        )
    index = read_indices(reader).get(dest)
    return Verdict("done", f"The copy {dest}, with {count(index.docs or 0 if index else 0, 'document')}.")


def _has_only_template_aliases(reader: Reader, dest: str, aliases: list[str]) -> bool:
    """A copy is created in those, marked so that it takes no write."""
    return all(read_aliases(reader)[name].members[dest].get("is_write_index") is False for name in aliases)
