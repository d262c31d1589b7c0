"""`eskit snapshot show`."""

from dataclasses import dataclass

from eskit.base.data import fields_of
from eskit.changes.plan import Risk
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.snapshots.names import Ref, one_snapshot
from eskit.commands.shared.snapshots.rows import SnapshotRow, row_of
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class SnapshotDetail(SnapshotRow):
    shards: int | None
    uuid: str
    policy: str | None
    global_state: bool | None
    indices: list[str]
    streams: list[str]
    feature_states: list[str]
    reason: str | None
    failures: dict[str, str]


@operation("snapshot show", Risk.READ, example="eskit snapshot show backups/nightly-2026.01.31", agent=True)
def snapshot_show(cluster: Reader, snapshot: Ref) -> SnapshotDetail:
    """Show one snapshot: its indices and data streams, and why any shard failed."""
    found = one_snapshot(cluster, snapshot)
    return SnapshotDetail(
        **fields_of(row_of(found, cluster.now)),
        shards=found.shards,
        uuid=found.uuid,
        policy=found.policy,
        global_state=found.global_state,
        indices=sorted(found.indices),
        streams=sorted(found.streams),
        feature_states=sorted(set(found.feature_of.values())),
        reason=found.reason,
        failures=found.failures,
    )
