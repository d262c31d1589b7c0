"""Indices that are in no error, and yet are not moved on or deleted."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from eskit.base.text import some
from eskit.cluster.inference.delays import SNAPSHOT_WAIT, STALLED, is_stalled, stall_limit
from eskit.cluster.inference.expiry import NO_POLICY, Expiry, expiry_of
from eskit.cluster.model.ilm import SKIP_KEY
from eskit.cluster.model.lifecycle import read_managed, read_stopped
from eskit.cluster.model.managed import ILM, STREAM, Managed
from eskit.cluster.readers.reader import Reader, optional
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding

WithExpiry = list[tuple[Managed, Expiry]]
_ADVICE = {
    "check-migration": "No node of the next tier can take the shards: `eskit shard explain` says why.",
    "check-allocation": "No node meets the policy's allocation rule: `eskit shard explain` says why.",
    "wait-for-snapshot": "It waits for its snapshot policy to succeed: see `eskit snapshot policies`.",
}


@dataclass(frozen=True)
class LifecycleProgress:
    indices: WithExpiry  # without those whose delay another finding explains
    gaps: list[str]


def _read_progress(reader: Reader) -> LifecycleProgress:
    managed = read_managed(reader)
    stopped = optional(read_stopped, reader)
    running = [one for one in managed.indices.values() if one.system == STREAM or not stopped]
    dated = [(one, expiry_of(reader, one)) for one in running if not (one.failed or one.odd)]
    return LifecycleProgress(
        [(one, expiry) for one, expiry in dated if expiry is not NO_POLICY], managed.gaps
    )


@check(
    "lifecycle progress",
    {
        "lifecycle.stalled": f"An index has been in one ILM step, or overdue for deletion, for over {STALLED.days} "
        f"day; {SNAPSHOT_WAIT.days} days if it waits for a snapshot. Waiting to roll over does not count.",
        "lifecycle.skipped": f"An index has {SKIP_KEY}, or its ISM job is disabled. A warning if it is overdue "
        "for deletion or has yet to roll over; else info.",
    },
)
def lifecycle_progress(
    progress: Annotated[LifecycleProgress, _read_progress], now: facts.Now
) -> Iterator[Finding]:
    skipped: dict[bool, WithExpiry] = defaultdict(list)
    stalled: dict[tuple[str | None, ...], WithExpiry] = defaultdict(list)
    for one, expiry in progress.indices:
        if one.paused_by:
            skipped[expiry.due_since is not None or one.action == "rollover"].append((one, expiry))
        elif is_stalled(one, now) or (expiry.due_since and now - expiry.due_since > stall_limit(one)):
            stalled[one.system, one.phase, one.action, one.step].append((one, expiry))
    yield from map(_stalled, stalled.values())
    for harmful, group in skipped.items():
        yield _skipped(group, harmful)
    if unknown := [(one, expiry) for one, expiry in progress.indices if expiry.unknown]:
        names = [one.index for one, _ in unknown]
        summary = f"Could not tell when the server deletes {some(names)}"
        yield Finding("lifecycle.stalled", "unknown", summary, f"{names[0]}: {unknown[0][1].note}.", names)
    if progress.gaps:
        summary = "Some managed indices could not be checked"
        yield Finding("lifecycle.stalled", "unknown", summary, " ".join(progress.gaps))


def _due_since(group: WithExpiry) -> dict[str, datetime]:
    return {one.index: expiry.due_since for one, expiry in group[:10] if expiry.due_since}


def _stalled(group: WithExpiry) -> Finding:
    first, expiry = group[0]
    names = [one.index for one, _ in group]
    where = "/".join(dict.fromkeys(filter(None, (first.phase, first.action, first.step))))
    at_step = f" at {where}" if where else ""
    return Finding(
        "lifecycle.stalled",
        "warning",
        f"{first.system} makes no progress{at_step} on {some(names)}",
        f"{first.index}: {expiry.note}.",
        names,
        {
            "system": first.system,
            "step": first.step,
            "step_since": first.step_since,
            "due_since": _due_since(group),
        },
        advice=_ADVICE.get(first.step or "", "The master's log may say what it waits for.")
        + " Once it goes on, the server deletes those that are due.",
    )


def _skipped(group: WithExpiry, harmful: bool) -> Finding:
    first, names = group[0][0], [one.index for one, _ in group]
    overdue = _due_since(group)
    lift = f"remove {SKIP_KEY}" if first.system == ILM else "give them their policy again"
    return Finding(
        "lifecycle.skipped",
        "warning" if harmful else "info",
        f"{first.system} passes over {some(names)}, so nothing rolls over or deletes them",
        f"{first.paused_by} (on the index)."
        + (f" Overdue for deletion: {some(overdue)}." if overdue else ""),
        names,
        {"system": first.system, "due_since": overdue},
        advice=f"Someone may be keeping them on purpose. If not, {lift}: those that are due are then deleted.",
        index_settings=[SKIP_KEY] if first.system == ILM else [],
    )
