"""Nodes that the logs show to pause, leave or turn work away."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import timedelta

from eskit.base.text import count, some
from eskit.base.units import show_time
from eskit.cluster.model.indices import Index
from eskit.health.check import check
from eskit.health.finding import Finding
from eskit.logs.episodes import Episode, latest, total
from eskit.logs.evidence import Period
from eskit.logs.notable import Kind
from eskit.logs.pauses import LONG_PAUSE_MS
from eskit.logs.wording import shown

REPEATED = 3
VERY_LONG_MS = 10_000  # as long as one check of a node waits for its answer
MANY_REFUSALS = 10
NEAR = timedelta(minutes=2)
SPAN = timedelta(days=1)  # in which repeats count together


def _by_subject(episodes: list[Episode]) -> dict[str, list[Episode]]:
    found = defaultdict(list)
    for episode in episodes:
        found[episode.first.subject].append(episode)
    return {subject: _last_day(own) for subject, own in found.items()}


def _last_day(episodes: list[Episode]) -> list[Episode]:
    start = latest(episodes) - SPAN
    return [episode for episode in episodes if episode.last_at >= start]


def _is_near(episode: Episode, others: list[Episode]) -> bool:
    about_it = (other.first for other in others if other.first.subject == episode.first.subject)
    return any(abs(other.at - episode.first.at) <= NEAR for other in about_it)


@check(
    "memory in the logs",
    {
        "logs.gc-pauses": f"With `--logs`: garbage collection stopped a node {REPEATED} times in a day for "
        f"{LONG_PAUSE_MS // 1000} s, or once for {VERY_LONG_MS // 1000} s, or took over half of its time "
        f"{MANY_REFUSALS} times.",
        "logs.out-of-memory": "With `--logs`: a node ran out of memory.",
    },
)
def memory(period: Period, indices: Mapping[str, Index]) -> Iterator[Finding]:
    advice = (
        "Find what fills the heap (large aggregations, fielddata, too many shards), and check for swapping."
    )
    for node, errors in _by_subject(period.of_kind(Kind.OUT_OF_MEMORY)).items():
        yield Finding(
            "logs.out-of-memory",
            "critical",
            f"Node {node} ran out of memory",
            f"It was last logged at {show_time(latest(errors))}. {shown(errors[-1].first.summary)}",
            [node],
            {"count": total(errors), "last_at": latest(errors)},
            advice=advice,
        )
    episodes = period.of_kind(Kind.GC_PAUSE) + period.of_kind(Kind.GC_OVERHEAD)
    for node, own in _by_subject(episodes).items():
        pauses = [episode.first.took_ms for episode in own if episode.first.kind is Kind.GC_PAUSE]
        overloads = total(own) - len(pauses)
        longest = max(pauses, default=0)
        if len(pauses) >= REPEATED or longest >= VERY_LONG_MS:
            seen = f"It had {count(len(pauses), 'long GC pause')}, of up to {longest / 1000:.1f} s"
        elif overloads >= MANY_REFUSALS:
            seen = f"It logged {overloads:,} times that GC took over half of its time"
        else:
            continue
        yield Finding(
            "logs.gc-pauses",
            "warning",
            f"Garbage collection stalls node {node}",
            f"{seen}, the last at {show_time(latest(own))}. A node answers nothing during a pause.",
            [node],
            {"pauses": len(pauses), "max_ms": longest, "overloads": overloads, "last_at": latest(own)},
            advice=advice,
        )


@check(
    "departures in the logs",
    {
        "logs.node-leaving": f"With `--logs`: a node left the cluster {REPEATED} times in a day, apart from the "
        "shutdowns that its own log shows."
    },
)
def departures(period: Period, indices: Mapping[str, Index]) -> Iterator[Finding]:
    shutdowns = period.of_kind(Kind.NODE_STOPPED)
    pauses = period.of_kind(Kind.GC_PAUSE)
    for node, own in _by_subject(period.of_kind(Kind.NODE_LEFT)).items():
        unplanned = [episode for episode in own if not _is_near(episode, shutdowns)]
        if len(unplanned) < REPEATED:
            continue
        reasons = sorted({shown(episode.first.detail) for episode in unplanned} - {""})
        after_pause = sum(_is_near(episode, pauses) for episode in unplanned)
        cause = f"It last left at {show_time(latest(unplanned))}."
        if reasons:
            cause += f" The master's reasons: {some(reasons)}."
        if after_pause:
            cause += f" A long GC pause on it came with {after_pause} of the departures."
        yield Finding(
            "logs.node-leaving",
            "warning",
            f"Node {node} keeps leaving the cluster: {len(unplanned)} times",
            cause,
            [node],
            {"count": len(unplanned), "reasons": reasons, "last_at": latest(unplanned)},
            advice="`eskit log timeline` shows what came just before. A disconnect points to the network or a "
            "crash, and failed checks or lagging to pauses or a slow disk.",
        )


@check(
    "refusals in the logs",
    {
        "logs.breaker": f"With `--logs`: a circuit breaker tripped. A warning at {REPEATED} times in a day.",
        "logs.rejections": f"With `--logs`: a full queue rejected work. A warning at {MANY_REFUSALS} times in a day.",
    },
)
def refusals(period: Period, indices: Mapping[str, Index]) -> Iterator[Finding]:
    for breaker, trips in _by_subject(period.of_kind(Kind.BREAKER)).items():
        summary = f"The {breaker} circuit breaker tripped {count(total(trips), 'time')}"
        advice = "Make the requests that it names smaller, or add heap. A higher limit risks the node."
        yield _refusal("logs.breaker", REPEATED, summary, trips, advice)
    for pool, rejections in _by_subject(period.of_kind(Kind.REJECTION)).items():
        summary = f"The {pool} queue rejected work {count(total(rejections), 'time')}"
        advice = "Clients must send less at once, and retry a 429 after a pause. Or spread the load over more nodes."
        yield _refusal("logs.rejections", MANY_REFUSALS, summary, rejections, advice)


def _refusal(id: str, many: int, summary: str, episodes: list[Episode], advice: str) -> Finding:
    nodes = sorted({episode.first.node for episode in episodes} - {""})
    times = f"From {show_time(episodes[0].first.at)} to {show_time(latest(episodes))}."
    return Finding(
        id,
        "warning" if total(episodes) >= many else "info",
        f"{summary} on {some(nodes)}" if nodes else summary,
        f"{times} {shown(episodes[-1].first.summary)}",
        nodes,
        {"count": total(episodes), "last_at": latest(episodes)},
        advice=advice,
    )
