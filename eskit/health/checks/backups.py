"""Whether there are backups, and whether they can be trusted."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from eskit.base.errors import EskitError, ServerError
from eskit.base.text import count, some
from eskit.base.units import show_duration, show_time
from eskit.changes.plan import Call
from eskit.cluster.inference.coverage import predates
from eskit.cluster.inference.usage import IndexUsage
from eskit.cluster.model.indices import Index
from eskit.cluster.model.mounts import mount_of
from eskit.cluster.model.snapshots import Backups, Snapshot, stream_in_name
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding

STALE_WITHOUT_RHYTHM = timedelta(days=7)
SHORTEST_RHYTHM = timedelta(minutes=10)
SLACK = timedelta(hours=1)


def _take_snapshot(backups: Backups, repo: str) -> list[Call]:
    usable = not backups.repositories[repo].read_only and repo not in backups.unreadable
    return [Call("snapshot create", {"snapshot": f"{repo}/eskit-{{date}}-{{time}}"})] if usable else []


def _repair(error: EskitError) -> str:
    if "snapshot_missing_exception" in error.message:
        return (
            "The files of that snapshot are gone from its location. Put them back, or delete that snapshot."
        )
    return (
        "Make its location reachable from every node (mount, permissions, credentials), or register it again "
        "with the right one. Delete nothing in it."
    )


@check(
    "repositories",
    {
        "backups.repository-unreadable": "A repository's snapshots cannot be listed. A report only reads: "
        "`eskit repo verify` tests writing.",
        "backups.read-only": "Every repository that holds snapshots is read-only.",
    },
)
def repositories(backups: facts.Backups) -> Iterator[Finding]:
    for name, error in backups.unreadable.items():
        repo = backups.repositories[name]
        broken = isinstance(error, ServerError) and error.status not in (403, 429, 503)
        yield Finding(
            "backups.repository-unreadable",
            "critical" if broken else "unknown",
            f"Repository {name} "
            + ("is broken: its snapshots cannot be listed" if broken else "was not read"),
            error.message,
            [name],
            {"type": repo.type, "settings": repo.settings},
            advice=_repair(error) if broken else error.hint,
        )
    frozen = [name for name, repo in backups.repositories.items() if repo.read_only]
    in_use = {snapshot.repo for snapshot in backups.snapshots} or backups.repositories.keys()
    if frozen and in_use <= set(frozen):
        yield Finding(
            "backups.read-only",
            "warning",
            f"No snapshot can be taken in {some(frozen)}",
            f"Every repository in use is registered as readonly: {some(frozen)}.",
            frozen,
            {name: repo.settings for name, repo in backups.repositories.items()},
            advice="If no other cluster writes to it, register it again without readonly; two writers corrupt a "
            "repository. Otherwise add one of this cluster's own with `eskit repo create`.",
        )


@check(
    "snapshots",
    {
        "backups.none": "There is no repository, or no snapshot in any. "
        "Those of `index retire`, and the one-index snapshots of a lifecycle policy, count for none of these three.",
        "backups.incomplete": "A repository's newest snapshot is partial or failed, and no later one makes up; or "
        "the newest of all holds no index.",
        "backups.stale": "The newest complete snapshot is older than twice the usual gap plus an hour; or, where "
        f"there is no rhythm, than {STALE_WITHOUT_RHYTHM.days} days. Or that holds for the newest snapshot of an "
        "index in use, while others go on.",
    },
)
def snapshots(
    backups: facts.Backups,
    now: facts.Now,
    indices: facts.Indices | None = None,
    usage: facts.Usage | None = None,
) -> Iterator[Finding]:
    regular = backups.regular
    finished = [snapshot for snapshot in regular if snapshot.state != "IN_PROGRESS"]
    if not regular and not backups.unreadable:
        fix = [call for repo in backups.repositories for call in _take_snapshot(backups, repo)][:1]
        cause = f"No snapshot is in {some(backups.repositories)}." if backups.repositories else ""
        if backups.snapshots:
            cause = f"Every snapshot was taken to put indices away, such as {backups.snapshots[-1].ref}."
        advice = "Take snapshots on a schedule." if fix else "Register a repository with `eskit repo create`."
        evidence = {"repositories": list(backups.repositories)}
        cause = cause or "No snapshot repository is registered."
        yield Finding(
            "backups.none",
            "warning",
            "There is no backup",
            cause,
            evidence["repositories"],
            evidence,
            fix,
            advice,
            automatic=False,
        )
    # Only bundles lack dates, and without them it is unknown which snapshot is the newest.
    if any(snapshot.started_at is None for snapshot in finished):
        cause = "The snapshots were listed without their dates."
        yield Finding(
            "backups.stale", "unknown", "The age and state of the newest snapshot are unknown", cause
        )
        return
    red = [index.name for index in (indices or {}).values() if index.health == "red"]
    newest = {snapshot.repo: snapshot for snapshot in finished}
    for repo, last in newest.items():
        if not backups.repositories[repo].read_only:  # what is there was written by another registration
            yield from _incomplete(last, finished, backups, red)
    has_data = any(index.docs and not index.hidden for index in (indices or {}).values())
    if has_data and finished and (last := finished[-1]).state == "SUCCESS" and not last.indices:
        yield Finding(
            "backups.incomplete",
            "warning",
            f"The newest snapshot, {last.ref}, holds no index",
            "Its list of indices matched nothing, which the server counts as SUCCESS.",
            [last.repo],
            {"snapshot": last.ref, "state": last.state, "started_at": last.started_at},
            [] if red else _take_snapshot(backups, last.repo),
            "Correct the pattern in the job that takes the snapshots.",
        )
    if complete := [snapshot for snapshot in finished if snapshot.state == "SUCCESS" and snapshot.indices]:
        stale = list(_stale(complete, backups, now))
        yield from stale
        if not stale and indices and usage:
            in_use = {name: index for name, index in indices.items() if index.docs and usage.in_use(index)}
            yield from _left_behind(in_use, usage, finished, backups, now)


def _incomplete(
    last: Snapshot, finished: list[Snapshot], backups: Backups, red: list[str]
) -> Iterator[Finding]:
    missing = set(last.indices) - set(last.complete_indices)
    later = [snapshot for snapshot in finished[finished.index(last) + 1 :] if snapshot.state == "SUCCESS"]
    if last.state == "SUCCESS" or any(missing <= set(snapshot.indices) for snapshot in later):
        return
    reasons = (
        "; ".join(list(dict.fromkeys(last.failures.values()))[:3]) or last.reason or "it gives no reason"
    )
    yield Finding(
        "backups.incomplete",
        "warning" if last.state == "PARTIAL" else "critical",
        f"The newest snapshot, {last.ref}, is {last.state}: {some(sorted(missing)) or 'it'} cannot be restored",
        f"{count(last.failed_shards or 0, 'shard')} failed. The server says: {reasons.rstrip('.')}.",
        [last.repo, *sorted(missing)],
        {"snapshot": last.ref, "state": last.state, "started_at": last.started_at, "shards": last.shards},
        [] if red else _take_snapshot(backups, last.repo),
        f"Cure the red indices first ({some(red)}), then take a new snapshot." if red else "",
    )


def _usual_gap(series: list[Snapshot]) -> timedelta | None:
    starts = [one.started_at for one in series if one.repo == series[-1].repo and one.started_at]
    gaps = sorted([gap for a, b in pairwise(starts) if (gap := b - a) >= SHORTEST_RHYTHM][-10:])
    return gaps[len(gaps) // 2] if len(gaps) >= 2 else None


def _is_overdue(last: Snapshot, usual: timedelta | None, now: datetime) -> bool:
    allowed = 2 * usual + SLACK if usual else STALE_WITHOUT_RHYTHM
    return bool(last.started_at and now - last.started_at > allowed)


def _stale(complete: list[Snapshot], backups: Backups, now: datetime) -> Iterator[Finding]:
    last, usual = complete[-1], _usual_gap(complete)
    if not (last.started_at and _is_overdue(last, usual, now)):
        return
    rhythm = f"They used to come every {show_duration(usual)}, and have stopped." if usual else ""
    yield Finding(
        "backups.stale",
        "warning",
        f"The newest complete snapshot is {show_duration(now - last.started_at)} old",
        f"{last.ref} was taken on {show_time(last.started_at)}. {rhythm}".strip(),
        [last.repo],
        {
            "snapshot": last.ref,
            "started_at": last.started_at,
            "usual_gap_seconds": usual and usual.total_seconds(),
        },
        _take_snapshot(backups, last.repo),
        "Find out why the job that takes the snapshots has stopped.",
    )


def _left_behind(
    in_use: dict[str, Index], usage: IndexUsage, finished: list[Snapshot], backups: Backups, now: datetime
) -> Iterator[Finding]:
    """One job that goes on, for a few indices, must not hide that the others' has stopped."""
    others = in_use.keys() - set(finished[-1].indices)
    series = defaultdict(list)
    for snapshot in finished:
        for name in others.intersection(snapshot.complete_indices):
            series[name].append(snapshot)
    behind = {}
    for name, own in sorted(series.items()):
        usual = _usual_gap(own)
        was_regular = usual or name in usage.written
        if was_regular and _is_overdue(own[-1], usual, now) and not predates(own[-1], in_use[name]):
            behind[name] = own[-1]
    last = max(behind.values(), key=lambda snapshot: snapshot.started_at or now, default=None)
    if last and last.started_at:
        yield Finding(
            "backups.stale",
            "warning",
            f"No snapshot of {some(behind)} was taken in {show_duration(now - last.started_at)}",
            f"The last was {last.ref}, on {show_time(last.started_at)}. Later ones, such as "
            f"{finished[-1].ref}, hold only other indices.",
            list(behind),
            {"snapshot": last.ref, "started_at": last.started_at},
            _take_snapshot(backups, last.repo),
            "Find out why the job that took their snapshots has stopped.",
        )


@check(
    "coverage",
    {
        "backups.uncovered": "An index with documents was there when the newest snapshot began, and is in none. "
        "Another cluster's snapshot does not count. Nor does one of an earlier index of the same name; "
        "that is info until the next snapshot."
    },
)
def coverage(
    backups: facts.Backups,
    own: facts.OwnSnapshots,
    indices: facts.Indices,
    settings: facts.IndexSettings | None = None,
) -> Iterator[Finding]:
    last = next((one for one in reversed(own) if one.complete_indices and not one.is_archive), None)
    if backups.unreadable or last is None or last.started_at is None:
        return
    clones_first = sorted(own, key=lambda snapshot: not snapshot.may_be_clone)
    tried = {name: snapshot for snapshot in clones_first for name in snapshot.indices}
    left_out, made_anew = [], []
    for name, index in indices.items():
        is_data = index.docs and not index.system and (not index.hidden or stream_in_name(name))
        if not (is_data and index.created_at) or mount_of(name, (settings or {}).get(name, {})):
            continue
        if name in tried and not predates(tried[name], index):
            continue
        if index.created_at < last.started_at:
            left_out.append(name)
        elif name in tried:
            made_anew.append(name)
    if left_out:
        cause = (
            f"{last.ref} was taken with a list of indices that leaves {count(len(left_out), 'index')} out."
        )
        if namesakes := [name for name in left_out if name in tried]:
            cause += f" Snapshots hold only an earlier index of the same name: {some(namesakes)}."
        yield Finding(
            "backups.uncovered",
            "warning",
            f"No snapshot holds {some(left_out)}",
            cause,
            left_out,
            {"snapshot": last.ref, "indices_in_it": len(last.indices)},
            _take_snapshot(backups, last.repo),
            "Add them to the job that takes the snapshots, or ignore this finding for them in the config.",
        )
    if made_anew:
        yield Finding(
            "backups.uncovered",
            "info",
            f"No snapshot holds the present {some(made_anew)}",
            f"Deleted and made again since {last.ref}. Snapshots hold only an earlier index of the same name.",
            made_anew,
            {"snapshot": last.ref, "indices_in_it": len(last.indices)},
            _take_snapshot(backups, last.repo),
        )
