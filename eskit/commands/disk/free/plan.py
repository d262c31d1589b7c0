"""`eskit disk free`: ranking what can go, and taking no more than is asked for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from eskit.base.errors import UsageError
from eskit.base.text import count, some
from eskit.base.units import parse_duration, parse_size, show_size
from eskit.changes.plan import Plan, Risk, Step
from eskit.cluster.model.indices import Index, read_aliases
from eskit.cluster.readers.reader import Reader
from eskit.commands.disk.free.candidates import Candidates, find_candidates
from eskit.commands.disk.free.proofs import proven_deletes, sparing_aliases
from eskit.commands.disk.free.scope import Scope, scope_of
from eskit.commands.shared.filters import Filters
from eskit.commands.shared.retiring import SNAPSHOT, SnapshotName, Verify, check_repo, retire_plan
from eskit.commands.shared.selection import SYSTEM_LEFT_OUT, named, select_to_change, target_of
from eskit.registry.declaration import operation

ONLY_COPY = (
    "The snapshots become the only copy, and their own retention may delete them later. Their files are not "
    "read back: `eskit snapshot verify` does that."
)


@operation("disk free", Risk.DESTROY, example="eskit disk free 5GB", agent=True)
def disk_free(
    cluster: Reader,
    size: Annotated[str, "How much to free, such as 200GB."],
    *,
    tier: Annotated[str | None, "Count only the copies in this tier, such as hot."] = None,
    node: Annotated[str | None, "Count only the copies on this node."] = None,
    only: Annotated[Sequence[str], "Choose among these indices or patterns."] = (),
    exclude: Annotated[Sequence[str], "Leave out these indices, patterns, aliases or data streams."] = (),
    empty_for: Annotated[str, "An empty index that nothing has replaced is a leftover at this age."] = "7d",
    repo: Annotated[str | None, "If more is needed, retire old indices to this repository."] = None,
    snapshot: SnapshotName = SNAPSHOT,
    verify: Verify = False,
) -> Plan:
    """Free disk space by deleting only what costs no data: empty leftovers, then old, backed-up indices.

    Each is proved again under a write block. If that is not enough, it frees what it can and exits 1.
    """
    wanted = parse_size(size)
    if not wanted:
        raise UsageError(f"'{size}' is nothing to free.", "Give a size such as 200GB.")
    if repo is not None:
        check_repo(cluster, repo)
    elif verify or snapshot != SNAPSHOT:
        raise UsageError("--snapshot and --verify are about a new snapshot.", "Add --repo.")
    scope = scope_of(cluster, tier, node)
    among = select_to_change(cluster, only or ["*"], Filters(exclude, hidden=True, allow_empty=not only))
    found = find_candidates(
        cluster, scope.sizes.keys() & {one.name for one in among}, parse_duration(empty_for)
    )
    ranked = _enough(cluster, found, scope, wanted)
    unsaved = {index.name for index in found.unsaved}
    to_retire = [index for index in ranked if index.name in unsaved]
    chosen = ranked if repo else [index for index in ranked if index.name not in unsaved]
    freed = sum(scope.sizes[index.name] for index in chosen)
    shortfall = _shortfall(scope, wanted, freed, [] if repo else to_retire)
    notes = [note for note in among.notes if not note.startswith(SYSTEM_LEFT_OUT)]  # here, naming is no use
    notes += [f"Spared, as {why}: {some(names, 5)}." for why, names in found.spared.items()]
    if not chosen:
        summary = f"No index on {scope.name} can go without losing data."
        return Plan(summary, notes=[shortfall, *notes], shortfall=shortfall)

    saved = [index for index in chosen if index.name in found.snapshots]
    empty = [index for index in chosen if index.name not in found.snapshots and index.name not in unsaved]
    steps = [*proven_deletes(cluster, empty, {}), *proven_deletes(cluster, saved, found.snapshots)]
    why = {index.name: "an empty leftover" for index in empty}
    why |= {index.name: f"unchanged since {found.snapshots[index.name].ref}" for index in saved}
    if saved:
        notes.append(ONLY_COPY)
    if repo and to_retire:
        retiring = retire_plan(cluster, to_retire, repo, snapshot, verify)
        steps += retiring.steps
        notes += retiring.notes
        why |= {index.name: f"retired to {repo} first" for index in to_retire}
    if tier or node:
        notes.append(f"Only the copies on {scope.name} are counted, but each index goes from every node.")

    progress = _progress(scope, chosen)
    targets = [target_of(index, f"{why[index.name]}; {progress[index.name]}") for index in chosen]
    steps = [
        _as_delete(step, progress) if step.destroys and step.destroys[-1] in why else step for step in steps
    ]
    summary = f"Free {show_size(freed)} on {scope.name} by deleting {named(chosen)}"
    notes.insert(0, f"The disks of {scope.name} go from {scope.level(0)} to about {scope.level(freed)} used.")
    return Plan(
        summary, targets, steps, [*filter(None, [shortfall]), *notes], rollback=True, shortfall=shortfall
    )


def _enough(cluster: Reader, found: Candidates, scope: Scope, wanted: int) -> list[Index]:
    """The first candidates that free the size together, and leave every alias an index."""
    aliases = read_aliases(cluster).values()
    left = {alias.name: len(alias.members) for alias in aliases}
    aliases_of = defaultdict(list)
    for alias in aliases:
        for name in alias.members:
            aliases_of[name].append(alias.name)
    chosen, freed = [], 0
    for index in (*found.empty, *found.saved, *found.unsaved):
        if freed >= wanted:
            break
        if any(left[alias] == 1 for alias in aliases_of[index.name]):
            found.spare(index.name, "an alias would be left with no index")
            continue
        for name in aliases_of[index.name]:
            left[name] -= 1
        chosen.append(index)
        freed += scope.sizes[index.name]
    return chosen


def _progress(scope: Scope, chosen: list[Index]) -> dict[str, str]:
    """By index, where things stand once it and those before it are gone."""
    progress, freed = {}, 0
    for index in chosen:
        freed += scope.sizes[index.name]
        progress[index.name] = f"then {show_size(freed)} freed, disk {scope.level(freed)}"
    return progress


def _as_delete(step: Step, progress: dict[str, str]) -> Step:
    return replace(sparing_aliases(step), summary=f"{step.summary} ({progress[step.destroys[-1]]})")


def _shortfall(scope: Scope, wanted: int, freed: int, needing_snapshot: list[Index]) -> str:
    if freed >= wanted:
        return ""
    missing = f"Not enough: {show_size(wanted - freed)} of the {show_size(wanted)} is missing."
    if not needing_snapshot:
        return f"{missing} A new snapshot would add nothing. `eskit disk usage` shows what holds the rest."
    more = sum(scope.sizes[index.name] for index in needing_snapshot)
    rest = wanted - freed - more
    reach = f"which leaves {show_size(rest)} missing" if rest > 0 else "which is enough"
    names = some(index.name for index in needing_snapshot)
    return (
        f"{missing} A snapshot of {count(len(needing_snapshot), 'old index')} ({names}) would add "
        f"{show_size(more)}, {reach}: add --repo REPO."
    )
