import json

from eskit.cluster.model.snapshots import parse_snapshot


def test_recorded_snapshots_parse(reply):
    [entry] = json.loads(reply("eskit-demo/snapshots_DemoHost2_test_repo.json").read_text())["snapshots"]
    found = parse_snapshot("r", entry)
    assert (found.complete_indices, found.shards) == (("log-2026.05.13", "log-2026.05.12"), 2)


def test_backing_indices_are_told_by_elasticsearchs_names():
    names = [
        ".ds-logs-a-2026.01.02-000001",
        "partial-.ds-logs-a-2025.01.02-000002",
        ".ds-logs-000003",
        "logs-a",
    ]
    found = parse_snapshot(
        "r", {"snapshot": "s", "uuid": "u", "indices": names, "data_streams": ["logs", "logs-a"]}
    )
    assert found.stream_of == {names[0]: "logs-a", names[1]: "logs-a", names[2]: "logs"}
