"""The advice for lost primaries covers every index of the finding."""

from types import SimpleNamespace

from eskit.cluster.model.allocation import UnassignedGroup
from eskit.cluster.model.shards import Explanation, Shard
from eskit.health.checks.allocation.recovery import copy_lost
from tests.support.suggestions import suggested


def lost(*indices):
    shards = [Shard(name, 0, True, "UNASSIGNED", None, None, None, None, "NODE_LEFT") for name in indices]
    found = Explanation(
        indices[0], 0, True, "unassigned", None, "no_valid_shard_copy", "", None, None, [], {}
    )
    return UnassignedGroup(shards, {}, found)


def test_each_red_index_is_restored_from_its_newest_snapshot():
    groups = [lost("a", "b"), lost("c", "unsaved")]
    older = SimpleNamespace(ref="r/older", complete_indices=["a", "c"])
    newer = SimpleNamespace(ref="r/newer", complete_indices=["a", "b"])
    backups = SimpleNamespace(snapshots=[older, newer])
    state = SimpleNamespace(groups=groups, backups=backups, nodes=[], absent=[])

    advice = copy_lost(groups[0], groups[0].explanation, state).finding.advice

    first, second, _ = suggested(advice)
    assert first.endswith("--index a --index b r/newer") and second.endswith("--index c r/older")
    assert "no snapshot holds unsaved" in advice
