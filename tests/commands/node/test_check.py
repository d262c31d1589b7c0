"""The tests that take two nodes are in test_drain.py, where they share one cluster."""

from types import SimpleNamespace

import pytest

from eskit.cluster.inference import node_loss
from eskit.cluster.model.disks import Disk, Watermark
from eskit.cluster.model.shards import Shard
from tests.support.invocations import Invocation

INVOCATION = Invocation("{node}", code=3)  # the only node is never safe to stop


def disk(name, free, role="data"):
    marks = [
        Watermark(level, None, left, left) for level, left in (("low", 15), ("high", 10), ("flood_stage", 5))
    ]
    return Disk(name, [role], 100, free, marks, enforced=True)


@pytest.mark.parametrize(
    ("spare", "filled", "without_room"),
    [
        (disk("c", 80), [], 0),
        (disk("c", 42), [("c", 88)], 0),
        (disk("c", 35), [], 1),
        (disk("c", 35, "data_cold"), [], 0),
    ],
)
def test_a_lost_copy_is_rebuilt_on_a_node_of_its_tier_that_has_none(monkeypatch, spare, filled, without_room):
    shards = [Shard("logs", 0, node == "a", "STARTED", 1, 30, node, None, None) for node in "ab"]
    monkeypatch.setattr(node_loss, "read_shards", lambda reader: shards)
    monkeypatch.setattr(node_loss, "read_disks", lambda reader: [disk("a", 50), disk("b", 50), spare])

    after = node_loss.disks_after_losing(None, [SimpleNamespace(name="a", roles=["data_hot"])])

    assert [(one.node, one.used_percent) for one in after.filled] == filled
    assert len(after.without_room) == without_room


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ([], 2, "No node is named"),
        (["--attribute", "zone"], 2, "KEY=VALUE"),
        (["--attribute", "zone=z"], 1, "zone=z"),
    ],
)
def test_nodes_must_be_named_or_found(cli, words, code, said):
    result = cli("node", "check", *words, "--host", "demo")

    assert result.code == code and said in result.err
