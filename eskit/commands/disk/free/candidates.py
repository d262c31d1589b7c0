"""Which indices could go without losing data. docs/capacity.md has the rules."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from eskit.base.data import plain
from eskit.changes.keep_list import kept_among
from eskit.cluster.inference.coverage import read_covers
from eskit.cluster.inference.name_dates import NameDate, date_in
from eskit.cluster.inference.series import Series, read_series
from eskit.cluster.inference.usage import read_usage
from eskit.cluster.model.indices import (
    Index,
    read_aliases,
    read_indices,
    read_stream_stores,
    read_write_indices,
)
from eskit.cluster.model.mounts import read_mounts
from eskit.cluster.model.settings import read_index_settings
from eskit.cluster.model.shard_counts import read_shard_counts
from eskit.cluster.model.shard_writes import read_shard_writes
from eskit.cluster.model.snapshots import Snapshot, read_deletions
from eskit.cluster.readers.reader import Reader, optional
from eskit.health.unfinished import read_unfinished

_YEAR = re.compile(r"(?<![0-9])20[0-9]{2}(?![0-9])")
_LOCKS = ("index.blocks.read_only", "index.blocks.metadata")


@dataclass
class Candidates:
    """Each list has its oldest first."""

    empty: list[Index] = field(default_factory=list)
    saved: list[Index] = field(default_factory=list)
    unsaved: list[Index] = field(default_factory=list)  # old members that would need a new snapshot
    snapshots: dict[str, Snapshot] = field(default_factory=dict)  # of those that are saved
    spared: dict[str, list[str]] = field(default_factory=dict)  # those that came close, by the reason

    def spare(self, name: str, why: str) -> None:
        self.spared.setdefault(why, []).append(name)


def find_candidates(cluster: Reader, names: Collection[str], empty_for: timedelta) -> Candidates:
    old: dict[str, datetime] = {}
    replaced: set[str] = set()
    writers = read_write_indices(cluster, read_indices(cluster))
    for series in read_series(cluster):
        for index, was_replaced in _old_members(series, writers, cluster.now):
            dated = series.dates.get(index.name)
            old[index.name] = dated.start if dated else index.created_at or cluster.now
            if was_replaced:
                replaced.add(index.name)
    indices = [one for name, one in read_indices(cluster).items() if name in names]
    indices = [index for index in indices if index.name in old or index.docs == 0]
    indices.sort(key=lambda index: old.get(index.name) or index.created_at or cluster.now)
    found = Candidates()
    if not indices:
        return found
    protected = _protected(cluster, indices, writers)
    writes = read_shard_writes(cluster)
    aliased = {name for alias in read_aliases(cluster).values() for name in alias.members}
    for index in indices:
        name = index.name
        if name in protected:
            found.spare(name, protected[name])
        elif name not in writes:
            found.spare(name, "not every primary shard answered")
        elif index.docs == 0 and writes[name].total == 0:  # the count lacks what is not refreshed
            why = "" if name in replaced else _why_awaited(cluster, index, empty_for, name in aliased)
            if why:
                found.spare(name, why)
            else:
                found.empty.append(index)
        elif name not in old:
            found.spare(name, "it counts no documents, but has taken writes")
        elif snapshot := _holder(cluster, name):
            found.saved.append(index)
            found.snapshots[name] = snapshot
        else:
            found.unsaved.append(index)
    return found


def _old_members(series: Series, writers: Collection[str], now: datetime) -> Iterator[tuple[Index, bool]]:
    """Those that a later member has taken over from, each with whether it did so after their creation."""
    newest_made: datetime | None = None
    has_successor = False
    for index in reversed(series.members):
        dated = series.dates.get(index.name)
        is_over = series.kind != "dated" or bool(dated and dated.end <= now)
        if has_successor and is_over:
            yield index, bool(newest_made and index.created_at and index.created_at < newest_made)
        # One that was made ahead of time has taken over from nothing.
        if index.name in writers or (index.docs and (not dated or dated.start <= now)):
            has_successor = True
            newest_made = max(filter(None, (newest_made, index.created_at)), default=None)


def _protected(cluster: Reader, indices: list[Index], writers: Collection[str]) -> dict[str, str]:
    """Why each must stay, whatever it holds. Of several reasons, the last here is given."""
    names = {index.name for index in indices}
    settings = read_index_settings(cluster)
    in_streams = {
        name for one in read_stream_stores(cluster).values() if not one.hidden for name in one.indices
    }
    why = {mount.index: "it is mounted from a snapshot" for mount in read_mounts(cluster)}
    why |= dict.fromkeys(read_usage(cluster).written, "clients may write to it")
    why |= dict.fromkeys(writers, "it is a write index")
    why |= {name: "it is on the keep list" for name, _ in kept_among(cluster, names)}
    for entry in read_unfinished(cluster):
        needed = names.intersection(_words(plain(entry.intent.plan)))
        why |= dict.fromkeys(needed, f"the unfinished change {entry.intent.id} needs it")
    for index in indices:
        if index.system or (index.hidden and index.name not in in_streams):
            why[index.name] = "it is a hidden or system index"
        elif not index.is_counted:
            why[index.name] = "it is closed or red, so its contents are unknown"
        elif any(settings.get(index.name, {}).get(lock) == "true" for lock in _LOCKS):
            why[index.name] = "a block forbids deleting it"
    return why


def _words(value: Any) -> Iterator[str]:
    """Every key and string in a stored plan, since any of them may name an index."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from value
        yield from _words(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _words(item)


def _why_awaited(cluster: Reader, index: Index, empty_for: timedelta, has_alias: bool) -> str:
    """Why an index that was never written to may be waiting for its data; nothing, if it is a leftover."""
    dated = date_in(index.name)
    if isinstance(dated, NameDate):
        is_ahead = dated.end + timedelta(days=1) > cluster.now  # the writer may be in any time zone
    else:
        is_ahead = any(int(year) >= cluster.now.year for year in _YEAR.findall(index.name))
    if is_ahead:
        return "it is empty, but named for a time that may not be over"
    if not index.created_at or cluster.now - index.created_at < empty_for:
        return "it is empty, but new (see --empty-for)"
    if has_alias:
        return "it is empty, but behind an alias"
    copies = (optional(read_shard_counts, cluster) or {}).get(index.name, ())
    if any(copy.counts.searches or copy.counts.gets for copy in copies):
        return "it is empty, but clients have searched or read it"
    return ""


def _holder(cluster: Reader, name: str) -> Snapshot | None:
    """The complete snapshot that holds the index as it is now."""
    cover = read_covers(cluster)[name]
    snapshot = cover.snapshot
    if not (cover.backed_up and snapshot and snapshot.state == "SUCCESS"):
        return None
    going = optional(read_deletions, cluster, snapshot.repo) if cluster.live else None
    return None if snapshot.name in (going or ()) else snapshot
