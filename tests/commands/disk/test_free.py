import re

import pytest

from tests.support.backups import add_red_index, add_stream, before, documents, settings, take
from tests.support.invocations import change, fresh_index

INVOCATION = change("1b --only {work} --empty-for 0", fresh_index)
DAYS = [f"logs-2025.01.0{day}" for day in (1, 2, 3, 4)]
BLOCK = "index.blocks.write"
ALL = "disk free 1tb --empty-for 0"


@pytest.fixture
def series(live, repo):
    """Four days. A snapshot holds the first three, and the third has been written to since."""
    for name in DAYS:
        live.create_index(name, docs=5)
    take(live, indices=DAYS[:3])
    live.request("POST", f"/{DAYS[2]}/_doc", {"n": 99})


def planned(eskit, line):
    result = eskit(f"{line} --dry-run --json")
    assert result.code == 0, result.text
    return [target["name"] for target in result.json["plan"]["targets"]]


@pytest.mark.every_engine
def test_it_takes_what_costs_no_data_and_says_what_is_missing(eskit, live, series):
    live.create_index("leftover")
    original = documents(live, DAYS[0])

    result = eskit(f"{ALL} --yes --json")

    assert (result.code, result.json["status"]) == (1, "done"), result.text
    assert result.json["targets"] == ["leftover", *DAYS[:2]]
    assert re.search(rf"is missing\. A snapshot of 1 old index \({DAYS[2]}\) would add", result.json["hint"])
    assert [name for name in live.index_names() if name[0] != "."] == [*DAYS[2:], "orders"]
    again = eskit(f"{ALL} --yes --json")
    assert (again.code, again.json["status"]) == (1, "unchanged")
    assert eskit("snapshot restore b/s --index logs-2025.01.01 --yes").code == 0
    assert documents(live, DAYS[0]) == original


def test_it_stops_once_enough_is_freed_and_shows_the_levels(eskit, live, series):
    result = eskit(f"disk free 1kb --node {live.node} --yes")

    assert result.code == 0, result.text
    assert re.search(r"unchanged since b/s; then [\d.]+ KB freed, disk [\d.]+%", result.text)
    assert live.index_names() == [*DAYS[1:], "orders"]


def test_a_repository_takes_the_old_members_that_lack_a_backup(eskit, live, series):
    original = documents(live, DAYS[2])

    result = eskit(f"{ALL} --repo b --snapshot r --yes --json")

    assert result.json["status"] == "done", result.text
    assert live.index_names() == [DAYS[3], "orders"]
    assert eskit("snapshot restore b/r --yes").code == 0
    assert documents(live, DAYS[2]) == original


def test_an_index_that_only_looks_empty_or_is_awaited_stays(eskit, live):
    for name in ("leftover", "logs-2099.01.01", "sales-2099", "fronted", "searched", ".hidden", "closed"):
        live.create_index(name)
    live.create_index("unrefreshed", settings={"refresh_interval": "-1"})
    live.request("POST", "/unrefreshed/_doc", {"n": 1})
    live.request("PUT", "/fronted,orders/_alias/both")
    live.request("GET", "/searched/_search")
    live.request("POST", "/closed/_close")
    add_red_index(live)

    assert planned(eskit, ALL) == ["leftover"]
    assert planned(eskit, "disk free 1tb") == []


def test_aliases_write_indices_and_the_keep_list_are_spared(eskit, live, hosts, series):
    live.request("PUT", f"/{DAYS[0]},{DAYS[1]}/_alias/old")
    assert planned(eskit, ALL) == [DAYS[0]]
    hosts(f'keep = ["{DAYS[0]}"]')
    assert planned(eskit, ALL) == [DAYS[1]]
    live.request("PUT", f"/{DAYS[1]}/_alias/old", {"is_write_index": True})
    assert planned(eskit, ALL) == []


def test_naming_a_system_index_is_not_offered_and_does_not_take_it(eskit, live):
    live.create_index("work", docs=1)
    live.request("POST", "/work/_forcemerge?wait_for_completion=false")
    live.request("GET", "/_cluster/health/.tasks?wait_for_status=yellow")

    assert "name one" not in eskit(f"{ALL} --dry-run").text
    assert planned(eskit, f"{ALL} --only .tasks") == []


def test_a_member_is_not_old_because_one_was_made_ahead_of_time(eskit, live):
    for name, docs in (("app-000001", 1), ("app-000002", 0), ("tenant-100001", 1), ("tenant-100002", 1)):
        live.create_index(name, docs=docs)
    take(live)

    assert planned(eskit, "disk free 1tb --repo b") == []


@pytest.mark.needs("data_streams")
def test_a_stream_loses_its_old_backing_index_and_keeps_its_write_index(eskit, live):
    add_stream(live)
    take(live)

    result = eskit(f"{ALL} --yes --json")

    assert result.json["status"] == "done", result.text
    (stream,) = live.get("/_data_stream/events")["data_streams"]
    assert [index["index_name"][-6:] for index in stream["indices"]] == ["000002"]


MEDDLING = {
    "Written to since": ("POST", f"/{DAYS[0]}/_doc", {"n": 1}),
    "has been deleted": ("DELETE", "/_snapshot/b/s"),
    "have no other index": ("PUT", f"/{DAYS[0]}/_alias/late"),
}


@pytest.mark.parametrize("said", MEDDLING)
def test_what_changes_after_the_plan_stops_the_delete(eskit, live, proxy, monkeypatch, series, said):
    before(proxy, monkeypatch, "PUT", "_block", lambda: live.request(*MEDDLING[said]))

    result = eskit(f"{ALL} --yes")

    assert result.code == 1 and said in result.text, result.text
    assert live.index_names() == [*DAYS, "orders"] and BLOCK not in settings(live, DAYS[0])


def test_a_first_document_saves_an_empty_index(eskit, live, proxy, monkeypatch):
    live.create_index("leftover")
    before(proxy, monkeypatch, "PUT", "_block", lambda: live.request("POST", "/leftover/_doc", {"n": 1}))

    assert eskit("disk free 1b --empty-for 0 --yes").code == 1
    assert len(documents(live, "leftover")) == 1


@pytest.mark.every_engine
def test_it_works_at_the_flood_stage(eskit, live, series):
    flood = {"index.blocks.read_only_allow_delete": True}
    live.request("PUT", f"/{DAYS[0]}/_settings", flood)

    assert eskit("disk free 1kb --yes").code == 0
    assert DAYS[0] not in live.index_names()


@pytest.mark.parametrize("then", ["resume", "undo"])
def test_a_killed_job_holds_its_indices_until_it_is_resumed_or_undone(eskit, live, series, kill, then):
    kill("disk free 1kb --yes", "PUT", "_block")
    assert planned(eskit, ALL) == [DAYS[1]]

    assert eskit(f"{then} --yes").code == 0
    if then == "resume":
        assert DAYS[0] not in live.index_names()
    else:
        assert BLOCK not in settings(live, DAYS[0])


def test_the_disk_finding_points_to_it_and_health_fix_deletes_nothing(eskit, live, series, monkeypatch):
    monkeypatch.setattr("eskit.cluster.model.disks._demand", lambda settings, level, total, room: total - 1)

    (found,) = [
        one for one in eskit("health report --json").json["findings"] if one["id"] == "disk.watermark"
    ]
    assert planned(eskit, re.search("`eskit (disk free .+?)`", found["advice"])[1]) == DAYS[:2]

    eskit("health fix --yes")

    assert live.index_names() == [*DAYS, "orders"]


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("500", 2, "is not a size"),
        ("0", 2, "nothing to free"),
        ("1gb --tier hot --node a", 2, "both"),
        ("1gb --tier lukewarm", 1, "The tiers are: data"),
        ("1gb --node nobody", 1, "No node named"),
        ("1gb --verify", 2, "Add --repo"),
    ],
)
def test_bad_input_is_explained(cli, line, code, said):
    result = cli("disk", "free", *line.split(), "--host", "demo", "--dry-run")

    assert result.code == code and said in result.err
