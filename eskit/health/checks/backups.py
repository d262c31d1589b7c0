"""Whether there are snapshots, and whether the newest is complete and recent."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from eskit.base.text import count, some
from eskit.base.units import show_duration, show_time
from eskit.cluster.inference.namesakes import predates
from eskit.cluster.inference.usage import IndexUsage
from eskit.cluster.model.indices import Index
from eskit.cluster.model.snapshots import Backups, Snapshot
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding
from eskit.health.fixes import take_snapshot

STALE_WITHOUT_RHYTHM = timedelta(days=7)
SHORTEST_RHYTHM = timedelta(minutes=10)
SLACK = timedelta(hours=1)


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
    indices: facts.DatedIndices | None = None,
    usage: facts.Usage | None = None,
) -> Iterator[Finding]:
    regular = backups.regular
    finished = [snapshot for snapshot in regular if snapshot.state != "IN_PROGRESS"]
    if not regular and not backups.unreadable:
        yield _no_backup(backups)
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
        if not backups.repositories[
            repo
        ].read_only:  # else its snapshots were taken by another cluster or registration
            yield from _incomplete(last, finished, backups, red)
    has_data = any(index.docs and not index.hidden for index in (indices or {}).values())
    if has_data and finished and finished[-1].state == "SUCCESS" and not finished[-1].indices:
        last = finished[-1]
        yield Finding(
            "backups.incomplete",
            "warning",
            f"The newest snapshot, {last.ref}, holds no index",
            "Its list of indices matched nothing, which the server counts as SUCCESS.",
            [last.repo],
            {"snapshot": last.ref, "state": last.state, "started_at": last.started_at},
            [] if red else take_snapshot(backups, last.repo),
            "Correct the pattern in the job that takes the snapshots.",
        )
    if complete := [snapshot for snapshot in finished if snapshot.state == "SUCCESS" and snapshot.indices]:
        stale = list(_stale(complete, backups, now))
        yield from stale
        if not stale and indices and usage:
            in_use = {name: index for name, index in indices.items() if index.docs and usage.in_use(index)}
            yield from _stale_indices(in_use, usage, finished, backups, now)


def _no_backup(backups: Backups) -> Finding:
    repos = list(backups.repositories)
    if backups.snapshots:
        cause = f"Every snapshot was taken to put indices away, such as {backups.snapshots[-1].ref}."
    elif repos:
        cause = f"No snapshot is in {some(repos)}."
    else:
        cause = "No snapshot repository is registered."
    fix = [call for repo in repos for call in take_snapshot(backups, repo)][:1]
    advice = "Take snapshots on a schedule." if fix else "Register a repository with `eskit repo create`."
    evidence = {"repositories": repos}
    return Finding(
        "backups.none", "warning", "There is no backup", cause, repos, evidence, fix, advice, automatic=False
    )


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
        [] if red else take_snapshot(backups, last.repo),
        f"Cure the red indices first ({some(red)}), then take a new snapshot." if red else "",
    )


def _usual_gap(series: list[Snapshot]) -> timedelta | None:
    starts = [one.started_at for one in series if one.repo == series[-1].repo and one.started_at]
    all_gaps = [later - earlier for earlier, later in pairwise(starts)]
    gaps = sorted([gap for gap in all_gaps if gap >= SHORTEST_RHYTHM][-10:])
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
        take_snapshot(backups, last.repo),
        "Find out why the job that takes the snapshots has stopped.",
    )


def _stale_indices(
    in_use: dict[str, Index], usage: IndexUsage, finished: list[Snapshot], backups: Backups, now: datetime
) -> Iterator[Finding]:
    """Indices whose snapshot job has stopped, while a job for other indices still runs."""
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
            take_snapshot(backups, last.repo),
            "Find out why the job that took their snapshots has stopped.",
        )
