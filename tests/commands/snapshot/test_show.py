import json

from eskit.cluster.model.recoveries import parse_recoveries
from eskit.cluster.model.snapshots import read_progress, read_sizes
from eskit.commands.shared.snapshots.taking import snapshot_taken
from tests.support.backups import throttle
from tests.support.invocations import Invocation

INVOCATION = Invocation("{backups}/{nightly}")


def test_a_running_snapshot_shows_progress_and_can_be_aborted(run, live, repo, reader):
    throttle(live, repo)
    assert run("create b/s --yes --no-wait --json").json["status"] == "running"
    mark = live.get("/_snapshot/b/s")["snapshots"][0]["metadata"]["planned_at"]
    verdict = snapshot_taken(reader, None, "b", "s", mark, ["orders"])
    assert (verdict.state, verdict.fraction < 1) == ("working", True)
    assert "0 of 1 shard done" in verdict.detail
    assert run("restore b/s --prefix c- --yes").code == 3
    assert run("delete b/s --yes").code == 0
    assert live.get("/_snapshot/b/_all")["snapshots"] == []


def test_recorded_status_and_recovery_parse(reply, proxy, reader):
    proxy.fault((200, reply("spec/examples/snapshot.status.1.json").read_text()), "GET", "_status")
    progress = read_progress(reader, "b", "s")
    assert (progress.done_shards, progress.copied_bytes) == (1, 5969)
    proxy.fault((200, {"snapshots": [{}]}), "GET", "index_details")  # so that the status is asked
    assert read_sizes(reader, "b", "s") == {"index_1": 6024}
    [found] = parse_recoveries(json.loads(reply("spec/examples/indices.recovery.1.json").read_text()))
    assert (found.source, round(found.fraction, 3)) == ("my_repository/my_snapshot", 0.871)
