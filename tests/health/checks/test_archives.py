"""Mounted indices, and the snapshots that a lifecycle policy takes. No build here has either."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from eskit.cluster.model.snapshots import parse_snapshot
from eskit.commands.shared.snapshots.restoring import Restoration

NOW = datetime(2030, 6, 1, tzinfo=UTC)
ID = "kq3vzt0yr8-u_fm2w9xnab"


def millis(days_ago):
    return int((NOW - timedelta(days=days_ago)).timestamp() * 1000)


def snapshot(name, days_ago, indices, **more):
    times = {"start_time_in_millis": millis(days_ago), "end_time_in_millis": millis(days_ago) + 5000}
    return {"snapshot": name, "uuid": f"uuid-{name}", "state": "SUCCESS", "indices": indices, **times, **more}


def nightly(days, indices=("orders", "audit")):
    return [snapshot(f"nightly-{day}", day, list(indices)) for day in days]


def by_ilm(days):
    return [snapshot(f"2030.05.{30 - day:02}-logs-{day}-keep-{ID}", day, [f"logs-{day}"]) for day in days]


@pytest.fixture
def bundle(cli, configure, tmp_path):
    configure(f'[hosts.saved]\nbundle = "{tmp_path}"\n')

    def run(line, snapshots, mounts=None):
        settings = {name: {} for name in ("orders", "audit")} | (mounts or {})
        common = {"index.creation_date": str(millis(400)), "index.uuid": "u"}
        files = {
            "manifest.json": {"collectionDate": NOW.isoformat()},
            "version.json": {"cluster_name": "c", "version": {"number": "8.19.0"}},
            "settings.json": {name: {"settings": common | own} for name, own in settings.items()},
            "shards.json": [
                {"index": name, "shard": "0", "prirep": "p", "state": "STARTED", "docs": "5", "store": "9"}
                for name in settings
            ],
            "alias.json": {},
            "data_stream.json": {"data_streams": []},
            "repositories.json": {"r": {"type": "fs"}},
            "snapshot.json": {"snapshots": snapshots},
        }
        for name, content in files.items():
            (tmp_path / name).write_text(json.dumps(content))
        return cli(*line.split(), "--host", "saved", "--json").json

    return run


def about_backups(report):
    return {one["id"]: one for one in report["findings"] if one["id"].startswith("backups.")}


@pytest.mark.parametrize("name", ["partial-logs-1", "restored-logs-1", "mounted-by-hand"])
def test_a_snapshot_of_a_mounted_index_is_no_backup(bundle, name):
    [source] = by_ilm([1])
    place = {"repository_name": "r", "snapshot_name": source["snapshot"], "snapshot_uuid": source["uuid"]}
    mounts = {name: {"index": {"store": {"snapshot": place | {"index_name": "logs-1"}}}}}
    snapshots = [source, *nightly([0.5], ["orders", "audit", name])]

    [row] = bundle(f"snapshot coverage {name}", snapshots, mounts)
    [target] = bundle(f"index delete {name} --dry-run", snapshots, mounts)["plan"]["targets"]
    [older] = bundle(f"snapshot coverage {name}", nightly([9], ["logs-1"]) + snapshots, mounts)

    assert (row["backed_up"], row["snapshot"]) == (False, None) and source["snapshot"] in row["note"]
    assert "NO BACKUP" in target["note"] and "holds no data" in target["note"]
    assert older["backed_up"] is None and "r/nightly-9 holds logs-1" in older["note"]
    assert about_backups(bundle("health report", snapshots, mounts)) == {}


@pytest.mark.parametrize(
    "others",
    [
        by_ilm(range(9, 0, -1)),
        [snapshot(f"old-2030.05.{30 - day}-01:02:03.456", day, ["logs"]) for day in range(9, 0, -1)],
        [snapshot(f"gone-{day}", day, ["a", "b"], metadata={"retires": True}) for day in range(9, 0, -1)],
        [snapshot(f"audit-{day}", day, ["audit"]) for day in range(9, 0, -1)],
    ],
    ids=["ILM", "ISM", "retire", "another job"],
)
def test_snapshots_of_single_indices_do_not_hide_that_the_backups_stopped(bundle, others):
    stale = about_backups(bundle("health report", nightly(range(70, 59, -1)) + others))["backups.stale"]

    assert stale["severity"] == "warning" and stale["evidence"]["snapshot"] == "r/nightly-60"
    assert about_backups(bundle("health report", nightly(range(12, 0, -1)) + others)) == {}


def test_with_only_a_policys_snapshots_there_is_no_backup(bundle):
    assert list(about_backups(bundle("health report", by_ilm([3, 2, 1])))) == ["backups.none"]


def test_a_policys_snapshot_does_not_hide_a_partial_backup_or_pass_for_the_newest(bundle):
    failure = {"index": "orders", "reason": "node left"}
    partial = snapshot("last", 1, ["orders", "audit"], state="PARTIAL", failures=[failure])

    report = bundle("health report", [*nightly([3, 2]), partial, *by_ilm([0])])

    assert "orders" in about_backups(report)["backups.incomplete"]["resources"]
    assert report["overview"]["newest_snapshot"]["name"] == "r/last"


def test_every_kind_of_a_streams_index_is_restored_with_it():
    renamed = {
        ".ds-app-2030.01.01-000003": ".ds-old-app-2030.01.01-000003",
        ".fs-app-2030.01.01-000004": ".fs-old-app-2030.01.01-000004",
        ".migrated-ds-app-2029.01.01-000002": "old-.migrated-ds-app-2029.01.01-000002",
        "partial-.migrated-ds-app-2028.01.01-000001": "old-partial-.migrated-ds-app-2028.01.01-000001",
    }
    held = parse_snapshot(
        "r", snapshot("s", 1, [*renamed, ".ds-apps-2030.01.01-000001"], data_streams=["app", "apps"])
    )

    assert Restoration(held, [], ["app"], "old-").new_names == renamed
