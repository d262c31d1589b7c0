"""Refreshes, rewrites, merges and deleted documents that are out of proportion to the data."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated

from eskit.base.text import count, some
from eskit.base.units import parse_duration, show_size
from eskit.changes.plan import Call
from eskit.cluster.model.indices import Index
from eskit.cluster.model.load import Activity, IndexLoad, read_deleted_docs
from eskit.cluster.model.settings import Settings
from eskit.cluster.model.shard_counts import Counts
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.workload.presence import WHEN, Sighting, present_then_past
from eskit.health.checks.workload.uneven_shards import LEAST_OPERATIONS, write_skew
from eskit.health.checks.writes import REFRESH
from eskit.health.finding import Finding
from eskit.health.fixes import set_on_indices

Deleted = Annotated[dict[str, int], read_deleted_docs]

LEAST_REFRESHES, REFRESH_RATIO, SMALL_BATCH = 40, 2, 100
LEAST_WRITES, REWRITE_RATIO, MERGE_RATIO = 500, 8, 30
LEAST_DELETED, DELETED_SHARE = 500, 0.4


def _interval_seconds(settings: Settings) -> float:
    interval = settings.get(REFRESH, "1s").lower()
    return 1 if interval.startswith("-") else parse_duration(interval).total_seconds() or 1


def _most_refreshes(activity: Activity) -> int:
    return max((copy.counts.refreshes for copy in activity.copies if copy.primary), default=0)


def _refreshing(
    load: IndexLoad, age: timedelta, seconds: float | None, pace: float
) -> Sighting[Counts] | None:
    """A trickle of writes also has a refresh for each, so what counts is to outrun the schedule."""
    total = load.total.on_primaries
    if _most_refreshes(load.total) < LEAST_REFRESHES:
        return None
    is_small = 0 < total.writes + total.deletes <= SMALL_BATCH * total.refreshes
    ever = is_small and _most_refreshes(load.total) > REFRESH_RATIO * age.total_seconds() / pace
    if not load.rise:
        return Sighting(total, is_present=False, was_sampled=False) if ever else None
    rise, lately = load.rise.on_primaries, _most_refreshes(load.rise)
    changes = rise.writes + rise.deletes
    scheduled = seconds / pace if seconds else math.inf
    if ever:
        goes_on = lately > scheduled + 1 or (lately > 1 and 0 < changes <= 1.5 * rise.refreshes)
        return Sighting(total, goes_on, was_sampled=True)
    if lately > REFRESH_RATIO * scheduled + 1 and 0 < changes <= SMALL_BATCH * rise.refreshes:
        return Sighting(rise, is_present=True, was_sampled=True)
    return None


def _age(index: Index, now: datetime) -> timedelta:
    return now - index.created_at if index.created_at else timedelta.max


@check(
    "refreshes and merges",
    {
        "waste.refreshes": f"A shard has had {LEAST_REFRESHES} refreshes, {REFRESH_RATIO} times as often as one a "
        f"second or its longer interval, with at most {SMALL_BATCH} writes for each. {WHEN}",
        "waste.merges": f"Merges have copied {MERGE_RATIO} documents for each one written or held, from "
        f"{LEAST_WRITES} writes. {WHEN}",
    },
)
def refreshes_and_merges(
    load: facts.Load, indices: facts.Indices, settings: facts.IndexSettings, now: facts.Now
) -> Iterator[Finding]:
    forced, scheduled, merging = {}, {}, {}
    for name, one in load.indices.items():
        interval = _interval_seconds(settings.get(name, {}))
        sighting = _refreshing(one, _age(indices[name], now), load.seconds, max(interval, 1))
        total = one.total.on_primaries
        if sighting and interval < 1:
            scheduled[name] = sighting
        elif sighting:
            forced[name] = sighting
        elif total.writes >= LEAST_WRITES and total.merged_docs >= MERGE_RATIO * max(
            total.writes, indices[name].docs or 0
        ):
            goes_on = bool(one.rise and one.rise.on_primaries.merged_docs)
            merging[name] = Sighting(total, goes_on, was_sampled=one.rise is not None)
    for names, sighting in present_then_past(forced):
        why = "The client asks for a refresh after every write, with refresh=true or _refresh."
        advice = "The application must drop refresh=true, or use refresh=wait_for, and write in bulk."
        yield _refreshes(names, sighting, why, advice, [])
    for names, sighting in present_then_past(scheduled):
        why = f"{REFRESH} = {settings[names[0]][REFRESH]} (on the index)."
        advice = "After the fix, a new document takes up to a second to show in searches."
        yield _refreshes(names, sighting, why, advice, [set_on_indices(names, {REFRESH: None})])
    for names, sighting in present_then_past(merging):
        yield _merges(names, sighting, settings.get(names[0], {}))


def _refreshes(
    names: list[str], sighting: Sighting[Counts], why: str, advice: str, fix: list[Call]
) -> Finding:
    counts = sighting.what
    return Finding(
        "waste.refreshes",
        sighting.severity,
        f"Refreshed too often, so that each few writes make a segment to merge: {some(names)}",
        f"{names[0]} had {counts.refreshes:,} refreshes for {count(counts.writes, 'write')}. {why} {sighting.when}",
        names,
        {"refreshes": counts.refreshes, "writes": counts.writes},
        fix,
        advice,
        automatic=False,
        index_settings=[REFRESH] if fix else [],
    )


def _merges(names: list[str], sighting: Sighting[Counts], settings: Settings) -> Finding:
    counts = sighting.what
    policy = {key: value for key, value in settings.items() if key.startswith("index.merge.policy.")}
    why = "Something force-merges it again and again while it is written, or it is refreshed in tiny batches."
    if policy:
        why = f"It has {some(f'{key} = {value}' for key, value in policy.items())} (on the index)."
    return Finding(
        "waste.merges",
        sighting.severity,
        f"The same documents are merged again and again: {some(names)}",
        f"Merges of {names[0]} copied {counts.merged_docs:,} documents for {count(counts.writes, 'write')}. "
        f"{why} {sighting.when}",
        names,
        {"merged_docs": counts.merged_docs, "writes": counts.writes},
        [set_on_indices(names[:1], dict.fromkeys(policy))] if policy else [],
        "Force-merge only indices that take no more writes, and write in larger batches.",
        automatic=False,
    )


def _rewriting(load: IndexLoad, docs: int, deleted: int) -> Sighting[Counts] | None:
    total = load.total.on_primaries
    # Documents that wait for a refresh are not counted yet, so it takes a sign of replacing too.
    replaces = deleted > 0 or 2 * total.gets >= total.writes
    if not replaces or total.writes - total.deletes < max(LEAST_WRITES, REWRITE_RATIO * docs):
        return None
    if write_skew(load.total, LEAST_OPERATIONS):
        return None  # that is load.hot-shard
    writes_a_second = load.rise.on_primaries.writes if load.rise else 0
    if 0 < writes_a_second * 3600 < docs:
        return None  # over a long life, any index gathers many writes for each document
    return Sighting(total, writes_a_second > 0, load.rise is not None)


@check(
    "rewrites",
    {
        "waste.rewrites": f"An index has had {REWRITE_RATIO} writes for each document that it holds, from "
        f"{LEAST_WRITES}, unless it would now take over an hour to rewrite them all. {WHEN}",
        "waste.deleted-docs": f"{DELETED_SHARE:.0%} of an index's documents are deleted ones, from {LEAST_DELETED}.",
    },
)
def rewrites(
    load: facts.Load, indices: facts.Indices, usage: facts.Usage, deleted: Deleted
) -> Iterator[Finding]:
    rewritten = {}
    for name, one in load.indices.items():
        if sighting := _rewriting(one, indices[name].docs or 0, deleted.get(name, 0)):
            rewritten[name] = sighting
    named = set()
    for names, sighting in present_then_past(rewritten):
        name, writes = names[0], sighting.what.writes
        if sighting.is_present:
            named.update(names)
        yield Finding(
            "waste.rewrites",
            sighting.severity,
            f"The same documents are updated again and again: {some(names)}",
            f"{name} took {count(writes, 'write')} and holds {count(indices[name].docs or 0, 'document')}, with "
            f"{deleted.get(name, 0):,} deleted. Each update rewrites the whole document. {sighting.when}",
            names,
            {"writes": writes, "docs": indices[name].docs, "deleted_docs": deleted.get(name)},
            advice="The application must send only what has changed, and gather its updates to one document.",
        )
    shares = {
        name: number / (number + (indices[name].docs or 0))
        for name, number in deleted.items()
        if number >= LEAST_DELETED and name in indices and name not in usage.internal and name not in named
    }
    wasted = {
        name: share * (indices[name].size_bytes or 0)
        for name, share in shares.items()
        if share >= DELETED_SHARE
    }
    if wasted:
        names = sorted(wasted, key=lambda name: -wasted[name])
        finished = [name for name in names if name in usage.retired]
        yield Finding(
            "waste.deleted-docs",
            "warning",
            f"Deleted documents take much of the room, and slow searches: {some(names)}",
            f"{shares[names[0]]:.0%} of the documents in {names[0]} ({deleted[names[0]]:,}, about "
            f"{show_size(wasted[names[0]])}) were deleted or replaced by updates, and no merge has dropped them.",
            names,
            {"deleted_docs": {name: deleted[name] for name in names[:10]}},
            [Call("index forcemerge", {"names": finished})] if finished else [],
            "A force merge drops them, once the index takes no more writes. To expire data, delete whole indices.",
            automatic=False,
        )
