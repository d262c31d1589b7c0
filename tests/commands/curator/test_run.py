import json
import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import platformdirs
import pytest

from tests.support.curator import write_actions
from tests.support.engine import PROJECT
from tests.support.invocations import BLOCKED, change
from tests.support.pretender import Pretender
from tests.support.proxy import JSON

ROUTING = {"routing_type": "allocation", "setting": "enable", "value": "all"}


def routing_file(stage):
    write_actions(
        Path(os.environ["HOME"], "actions.yml"), [{"action": "cluster_routing", "options": ROUTING}]
    )


def no_transient_routing(stage):
    stage.send("PUT /_cluster/settings", {"transient": {BLOCKED: None}})


INVOCATION = change("{home}/actions.yml", no_transient_routing, no_transient_routing, routing_file)
REAL = PROJECT.parent / "shared/user-files/curator"


def prefix(value):
    return {"filtertype": "pattern", "kind": "prefix", "value": value}


def act(kind, starting=None, *filters, **options):
    listed = {"filters": [prefix(starting), *filters]} if starting else {}
    return {"action": kind, "options": options, **listed}


@pytest.fixture
def run(cli, hosts, tmp_path):
    def invoke(*actions, flags="--yes"):
        return cli(
            "curator", "run", write_actions(tmp_path / "actions.yml", actions), "--json", *flags.split()
        )

    return invoke


def statuses(result):
    return [action["status"] for action in result.json["actions"]]


def settings(live, name):
    return live.get(f"/{name}/_settings?flat_settings=true")[name]["settings"]


def members(live, alias):
    found = live.request("GET", f"/_alias/{alias}", expect=(200, 404))
    return {name: entry["aliases"][alias] for name, entry in found.items() if name not in ("error", "status")}


def history_text():
    return "".join(path.read_text() for path in platformdirs.user_state_path("eskit").glob("history/*.jsonl"))


@pytest.mark.every_engine
def test_old_indices_are_saved_and_deleted_each_as_a_change_in_the_history(run, cli, live):
    old, new = (f"logs-{datetime.now(UTC) - timedelta(days=days):%Y.%m.%d}" for days in (31, 29))
    for name in (old, new, "orders"):
        live.create_index(name, docs=2)
    live.create_repo("backups")
    age = {"filtertype": "age", "source": "name", "direction": "older", "timestring": "%Y.%m.%d"}
    age |= {"unit": "days", "unit_count": 30}
    actions = (
        act("snapshot", "logs-", age, repository="backups", name="s-%Y"),
        act("delete_indices", "logs-", age),
    )

    preview = run(*actions, flags="--dry-run")
    assert [(one["id"], one["action"], one["targets"]) for one in preview.json["actions"]] == [
        (1, "snapshot", [old]),
        (2, "delete_indices", [old]),
    ]
    assert old in live.index_names()
    result = run(*actions)

    assert (result.code, statuses(result)) == (0, ["done", "done"])
    assert live.index_names() == [new, "orders"]
    assert live.get(f"/_snapshot/backups/s-{datetime.now(UTC):%Y}")["snapshots"][0]["indices"] == [old]
    assert cli("history").out.count("actions.yml") == 2


def test_an_action_selects_after_the_one_before_and_a_dry_run_says_so(run, live):
    for name in ("a-1", "a-2", "b-1"):
        live.create_index(name)
    closed = {"filtertype": "closed", "exclude": False}
    actions = (
        act("close", "a-1"),
        act("delete_indices", "a-", closed),
        act("open", "b-", {"filtertype": "empty"}),
    )

    preview = run(*actions, flags="--dry-run")
    assert preview.code == 0
    assert [(one["targets"], one["may_change_after"]) for one in preview.json["actions"]] == [
        (["a-1"], []),
        ([], [1]),
        (["b-1"], []),
    ]
    assert "after action 1" in preview.err

    assert run(*actions).code == 0
    assert live.index_names() == ["a-2", "b-1"]


@pytest.mark.parametrize(
    ("first", "expected", "code"),
    [
        (act("delete_indices", "none"), ["empty", "not run"], 1),
        (act("delete_indices", "none", continue_if_exception=True), ["empty", "not run"], 1),
        (act("delete_indices", "none", ignore_empty_list=True), ["empty", "done"], 0),
        (act("delete_indices", "a", disable_action=True), ["disabled", "done"], 0),
        (act("snapshot", "a", repository="absent"), ["failed", "not run"], 1),
        (act("snapshot", "a", repository="absent", continue_if_exception=True), ["failed", "done"], 1),
        (act("create_index", name="a"), ["refused", "not run"], 3),
        (act("create_index", name="a", ignore_existing=True), ["unchanged", "done"], 0),
    ],
)
def test_what_ends_a_run(run, live, first, expected, code):
    live.create_index("a")

    result = run(first, act("delete_indices", "a"))

    assert (statuses(result), result.code) == (expected, code)
    assert live.index_names() == ([] if expected[1] == "done" else ["a"])


@pytest.mark.parametrize(
    ("later", "named"),
    [
        (act("freeze", "a"), "freeze"),
        (act("close", "a", {"filtertype": "newest"}), "newest"),
        (act("close", "a", speed=3), "speed"),
        (act("allocation", "a", key="k", allocation_type="prefer"), "prefer"),
    ],
)
def test_nothing_runs_if_a_later_action_is_not_supported(run, proxy, later, named):
    result = run(act("create_index", name="a"), later)

    assert result.code == 2 and named in result.err and "line" in result.err
    assert not proxy.requests


def test_kept_write_and_system_indices_are_refused_by_name_and_the_rest_goes(run, live, hosts):
    hosts('keep = ["a-kept"]')
    for name in ("a-kept", "a-old", "a-writer"):
        live.create_index(name)
    live.request("PUT", "/a-writer/_alias/a", {"is_write_index": True})
    live.request("PUT", "/.apm-custom-link")

    result = run(act("delete_indices", r"a-|\.apm"), act("create_index", name="next"))

    first = result.json["actions"][0]
    assert first["targets"] == [".apm-custom-link", "a-kept", "a-old", "a-writer"]
    assert [one["name"] for one in first["refused"]] == [".apm-custom-link", "a-kept", "a-writer"]
    assert all(words in result.err for words in ("keep list", "write index of a", "system index"))
    assert result.code == 1
    assert {"a-kept", "a-writer", ".apm-custom-link", "next"} <= set(live.index_names())
    assert "a-old" not in live.index_names()


def test_an_index_that_a_snapshot_leaves_out_is_not_deleted_by_the_next_action(run, live):
    live.create_repo("backups")
    live.create_index("a-good", docs=1)
    nowhere = {"settings": {"index.routing.allocation.require._name": "nowhere"}}
    live.request("PUT", "/a-red?wait_for_active_shards=0", nowhere)
    live.request("GET", "/_cluster/health?wait_for_events=languid")

    result = run(act("snapshot", "a-", repository="backups"), act("delete_indices", "a-"))

    assert (result.code, statuses(result)[1]) == (1, "not run")
    assert live.index_names() == ["a-good", "a-red"]


@pytest.mark.parametrize("allowed", ['"curator run"', '"index close"'])
def test_a_protected_host_must_allow_every_action_before_any_runs(run, live, proxy, hosts, allowed):
    hosts(f'[hosts.careful]\nurl = "{proxy.url}"\nallow = [{allowed}]')
    live.create_index("a")
    actions = act("close", "a"), act("delete_indices", "a")

    result = run(*actions, flags="--yes --host careful")

    assert result.code == 3 and "protected" in result.err and not proxy.writes
    assert ("also needs: index delete" in " ".join(result.err.split())) == ("curator" in allowed)
    assert "protected" in run(*actions, flags="--dry-run --host careful").err
    hosts(f'[hosts.careful]\nurl = "{proxy.url}"\nallow = ["index close", "index delete"]')
    assert run(*actions, flags="--yes --host careful").code == 0


def test_without_a_terminal_or_yes_nothing_is_sent(run, live, proxy):
    live.create_index("a")

    assert run(act("delete_indices", "a", continue_if_exception=True), flags="").code == 3
    assert not proxy.writes


def test_a_declined_change_ends_the_run(terminal, live, hosts, tmp_path):
    live.create_index("a")
    actions = [act("close", "a", continue_if_exception=True), act("create_index", name="b")]
    child = terminal("curator", "run", write_actions(tmp_path / "actions.yml", actions))

    child.expect("Apply this change")
    child.sendline("n")

    assert child.finish() == 3 and "not run" in child.text
    assert live.index_names() == ["a"]


@pytest.mark.parametrize(
    ("action", "key", "value"),
    [
        (act("replicas", "a", count=1), "index.number_of_replicas", "1"),
        (
            act(
                "allocation", "a", key="box", value="hot", allocation_type="exclude", wait_for_completion=True
            ),
            "index.routing.allocation.exclude.box",
            "hot",
        ),
        (
            act("index_settings", "a", index_settings={"index": {"blocks": {"write": True}}}),
            "index.blocks.write",
            "true",
        ),
        (act("close", "a"), "index.verified_before_close", "true"),
    ],
)
def test_a_setting_is_made_and_undone(run, cli, live, action, key, value):
    live.create_index("a")
    before = settings(live, "a").get(key)

    assert run(action).code == 0
    assert settings(live, "a")[key] == value
    assert cli("undo", "--yes").code == 0
    assert settings(live, "a").get(key) == before


def test_a_wait_for_replicas_that_cannot_start_ends(run, live):
    live.create_index("a")

    result = run(act("replicas", "a", count=1, wait_for_completion=True))

    assert result.code == 1 and "cannot start" in result.err


def test_preserve_existing_leaves_a_value_that_is_set(run, live):
    live.create_index("a-1", settings={"refresh_interval": "9s"})
    live.create_index("a-2")

    given = {"index": {"refresh_interval": "5s"}}
    assert run(act("index_settings", "a", index_settings=given, preserve_existing=True)).code == 0

    assert [settings(live, name)["index.refresh_interval"] for name in ("a-1", "a-2")] == ["9s", "5s"]


def test_an_attribute_with_a_dot_matches_no_index(run, live):
    live.create_index("a", settings={"routing.allocation.exclude.rack.id": "1"})
    held = {"filtertype": "allocated", "key": "rack.id", "value": "1", "allocation_type": "exclude"}

    (outcome,) = run(act("delete_indices", "a", held | {"exclude": False})).json["actions"]

    assert outcome["status"] == "empty" and "has a dot" in outcome["notes"][0]


def test_managed_indices_need_an_option(run, live, configure):
    live.create_index("a")
    with Pretender(live) as pretender:
        pretender.replies = {"/_settings": {"a": {"settings": {"index.lifecycle.name": "logs"}}}}
        configure(f'default_host = "x"\n[hosts.x]\nurl = "{pretender.url}"\nprotected = false')

        assert statuses(run(act("close", "a", ignore_empty_list=True))) == ["empty"]
        adding = act("alias", name="all") | {"add": {"filters": [prefix("a")]}}
        assert run(adding).json["actions"][0]["targets"] == list(members(live, "all")) == ["a"]
        assert statuses(run(act("close", "a", allow_ilm_indices=True))) == ["done"]


def test_an_alias_moves_in_one_request_and_back(run, cli, live, proxy):
    for name in ("old", "new"):
        live.create_index(name)
    live.request("PUT", "/old/_alias/front", {"is_write_index": True})
    extra = {"filter": {"term": {"n": 1}}, "routing": 7, "is_write_index": True}
    lists = {"add": {"filters": [prefix("new")]}, "remove": {"filters": [prefix("old")]}}

    assert run(act("alias", name="front", extra_settings=extra) | lists).code == 0

    assert len(proxy.writes) == 1 and list(members(live, "front")) == ["new"]
    assert members(live, "front")["new"]["index_routing"] == "7"
    assert cli("undo", "--yes").code == 0
    assert members(live, "front") == {"old": {"is_write_index": True}}


def test_close_can_take_the_aliases_away_and_open_reverses_it(run, live):
    live.create_index("a")
    live.request("PUT", "/a/_alias/front")

    assert statuses(run(act("close", "a", delete_aliases=True), act("open", "a"))) == ["done", "done"]
    assert not members(live, "front")


def test_an_index_is_created_with_its_date_and_rolled_over(run, live):
    extra = {"settings": {"number_of_replicas": 0}, "aliases": {"w": {"is_write_index": True}}}
    extra["mappings"] = {"properties": {"n": {"type": "keyword"}}}
    name = f"logs-{datetime.now(UTC) + timedelta(days=1):%Y.%m.%d}-000001"
    assert run(act("create_index", name="<logs-{now/d+1d}-000001>", extra_settings=extra)).code == 0
    assert live.get(f"/{name}/_mapping")[name]["mappings"] == extra["mappings"]
    rollover = act(
        "rollover", name="w", conditions={"max_docs": 1}, extra_settings={"index.number_of_shards": 2}
    )
    assert statuses(run(rollover)) == ["unchanged"]
    live.request("POST", "/w/_doc?refresh=true", {"n": "x"})

    assert statuses(run(rollover)) == ["done"]
    assert settings(live, name[:-1] + "2")["index.number_of_shards"] == "2"


def test_segments_are_merged_once(run, live):
    live.create_index("a", docs=1)
    live.request("POST", "/a/_doc?refresh=true", {"n": 1})
    merge = act("forcemerge", "a", max_num_segments=1, ignore_empty_list=True)

    assert statuses(run(merge, merge)) == ["done", "empty"]
    assert len(live.get("/_cat/segments/a?format=json")) == 1


@pytest.fixture
def backups(live):
    live.create_repo("backups")
    live.create_index("logs-1", docs=2)
    live.request("PUT", "/_snapshot/backups/s-old?wait_for_completion=true")
    live.request("POST", "/logs-1/_doc?refresh=true", {"n": 9})
    time.sleep(0.25)  # or the server's coarse clock gives both the same start and end
    live.request("PUT", "/_snapshot/backups/s-new?wait_for_completion=true")


@pytest.mark.parametrize(
    ("options", "name", "docs"),
    [
        ({"rename_pattern": "(.+)", "rename_replacement": "restored_$1"}, "restored_logs-1", 3),
        ({"rename_pattern": r"logs-(\d)", "rename_replacement": "$1-copy", "name": "s-old"}, "1-copy", 2),
    ],
)
def test_the_newest_or_the_named_snapshot_is_restored_under_a_new_name(
    run, live, backups, options, name, docs
):
    extra = {"index_settings": {"refresh_interval": "7s"}}

    assert run(act("restore", "s-", repository="backups", extra_settings=extra, **options)).code == 0

    assert live.get(f"/{name}/_count")["count"] == docs
    assert settings(live, name)["index.refresh_interval"] == "7s"


def test_a_restore_replaces_a_closed_index_and_no_open_one(run, live, backups):
    restore = act("restore", "s-old", repository="backups")
    changed = act(
        "restore", "s-old", repository="backups", extra_settings={"index_settings": {"priority": 2}}
    )

    assert "Close it in an earlier action" in run(restore).json["actions"][0]["detail"]
    result = run(act("close", "logs"), changed)
    assert statuses(result) == ["done", "refused"] and "with extra_settings" in result.err
    assert statuses(run(restore)) == ["done"]
    assert live.get("/logs-1/_count")["count"] == 2


def test_all_but_the_newest_snapshot_are_deleted(run, live, backups):
    newest = {"filtertype": "count", "count": 1, "reverse": False}

    assert run(act("delete_snapshots", "s-", newest, repository="backups")).code == 0
    assert [one["snapshot"] for one in live.get("/_snapshot/backups/_all")["snapshots"]] == ["s-new"]


SHRINK = {"node_filters": {"permit_masters": True}, "number_of_replicas": 0}


def test_a_shrunk_index_takes_the_place_of_its_source(run, live):
    live.create_index("a", docs=9, settings={"number_of_shards": 2})
    live.request("PUT", "/a/_alias/front")
    more = {"extra_settings": {"settings": {"index.codec": "best_compression"}}, "copy_aliases": True}
    more["post_allocation"] = {"allocation_type": "exclude", "key": "box", "value": "hot"}
    assert "permit_masters" in run(act("shrink", "a")).err

    assert run(act("shrink", "a", **SHRINK, **more)).code == 0

    assert live.index_names() == ["a-shrink"] and live.get("/front/_count")["count"] == 9
    found = settings(live, "a-shrink")
    assert (found["index.number_of_shards"], found["index.codec"]) == ("1", "best_compression")
    assert found["index.routing.allocation.exclude.box"] == "hot" and "index.blocks.write" not in found


def test_a_shrink_that_keeps_its_source_leaves_it_writable_and_can_be_undone(run, cli, live):
    live.create_index("a", docs=3, settings={"number_of_shards": 2})

    assert run(act("shrink", "a", delete_after=False, **SHRINK)).code == 0
    assert "index.blocks.write" not in settings(live, "a")
    assert cli("undo", "--yes").code == 0
    assert live.index_names() == ["a"]


def test_a_shrink_whose_request_was_lost_is_resumed(run, cli, live, proxy, hurried):
    live.create_index("a", docs=3, settings={"number_of_shards": 2})
    proxy.fault("drop", method="DELETE", times=1)

    assert run(act("shrink", "a", **SHRINK)).code == 1
    assert cli("resume", "--yes").code == 0
    assert live.index_names() == ["a-shrink"] and live.get("/a-shrink/_count")["count"] == 3


@pytest.mark.needs("reindex")
def test_a_selection_is_copied_and_the_copy_is_undone_unless_it_was_written_to(run, cli, live):
    for name in ("a-1", "a-2"):
        live.create_index(name, docs=3)
    source = {"index": "REINDEX_SELECTION", "query": {"range": {"n": {"gte": 1}}}}
    into_one = act("reindex", "a-", request_body={"source": source, "dest": {"index": "all"}})

    assert run(into_one).code == 0
    assert live.get("/all/_count")["count"] == 4
    assert run(into_one, flags="--dry-run").json["actions"][0]["plans"][0]["risk"] == "destructive"
    assert cli("undo", "--yes").code == 0 and live.status("GET", "/all") == 404

    body = {"source": source, "dest": {"index": "MIGRATION"}}
    assert run(act("reindex", "a-", request_body=body, migration_prefix="new-")).code == 0
    live.request("POST", "/new-a-2/_doc", {"n": 5})
    assert cli("undo", "--yes").code != 0
    assert {"new-a-1", "new-a-2"} <= set(live.index_names())


@pytest.mark.needs("reindex")
@pytest.mark.parametrize(
    ("options", "status"),
    [({"wait_for_completion": False}, "running"), ({"max_wait": 1, "continue_if_exception": True}, "failed")],
)
def test_an_index_is_not_deleted_while_it_is_being_copied(run, cli, live, options, status):
    live.create_index("a", docs=20)
    body = {"source": {"index": "a", "size": 5}, "dest": {"index": "b"}}
    slowly = act("reindex", request_body=body, requests_per_second=4, **options)

    result = run(slowly, act("delete_indices", "a"))

    assert statuses(result) == [status, "refused"] and "did not wait" in result.err
    assert cli("resume", "--yes").code == 0
    assert live.get("/a/_count")["count"] == live.get("/b/_count")["count"] == 20


def test_a_secret_from_the_environment_reaches_the_server_and_nothing_else(
    cli, live, hosts, tmp_path, monkeypatch
):
    monkeypatch.setenv("DEPLOY_TOKEN", "s3cr3t-Value-9")
    file = tmp_path / "actions.yml"
    options = (
        "name: a\n      extra_settings:\n        mappings:\n          _meta:\n            by: ${DEPLOY_TOKEN}"
    )
    file.write_text(f"actions:\n  1:\n    action: create_index\n    options:\n      {options}\n")

    results = [cli("curator", "run", file, *flags) for flags in (["--dry-run", "--json"], ["--yes"])]

    assert live.get("/a/_mapping")["a"]["mappings"]["_meta"] == {"by": "s3cr3t-Value-9"}
    assert "Create index a" in history_text()
    assert "s3cr3t" not in history_text() + "".join(one.out + one.err for one in results)


def test_the_requests_do_not_grow_with_each_index(run, live, proxy):
    filters = [{"filtertype": kind} for kind in ("closed", "ilm", "empty")]
    filters += [{"filtertype": "forcemerged", "max_num_segments": 1, "exclude": False}]
    counts = []
    for start, end in ((0, 2), (2, 12)):
        for number in range(start, end):
            live.create_index(f"a-{number}")
        proxy.clear()
        assert (
            len(run(act("delete_indices", "a", *filters), flags="--dry-run").json["actions"][0]["targets"])
            == end
        )
        counts.append(len(proxy.requests))

    assert counts[0] == counts[1]


REFUSED = {
    "carsten-close-delete.yml": "##CLOSE_COUNT##",
    "fatelei-reindex.yml": "{REMOTE_CLUSTER}",
    "prafull-env-snapshot.yml": "not valid YAML",
    "securityonion-warm-allocation-jinja.yml": "{%- set WARM_DAYS",
    "serviced-env-space.yml": "MAX_AGE_DAYS is not set",
}


@pytest.mark.skipif(not REAL.exists(), reason="no real action files")
def test_every_real_file_is_planned_or_refused_for_its_reason(cli, live, hosts):
    for name in ("logstash-2020.01.01", "accesslogs-2020-01", "communes"):
        live.create_index(name, docs=1)
        live.request("POST", f"/{name}/_doc?refresh=true", {"n": 1})
    for repo in ("s3_elk_backup", "cur_backup"):
        live.create_repo(repo)
    live.request("PUT", "/_snapshot/s3_elk_backup/curator-1?wait_for_completion=true", {"indices": "-*"})
    live.create_index("gone")
    live.request("PUT", "/_snapshot/s3_elk_backup/curator-2?wait_for_completion=true", {"indices": "gone"})
    live.request("DELETE", "/gone")

    for file in sorted(REAL.iterdir()):
        result = cli("curator", "run", file, "--dry-run", "--json")
        if file.name in REFUSED:
            assert result.code == 2 and REFUSED[file.name] in " ".join(result.err.split()), file.name
        else:
            assert result.out and not {"failed", "refused"} & set(statuses(result)), (file.name, result.err)


def test_a_cold_index_is_mounted_anew_before_it_is_deleted(run, live, configure):
    live.create_index("restored-a")
    live.request("PUT", "/restored-a/_alias/a")
    store = {"repository_name": "backups", "snapshot_name": "s", "index_name": "a"}
    cold = {f"index.store.snapshot.{key}": value for key, value in store.items()}

    class Mounting(Pretender):
        """No build here has searchable snapshots, so a plain index stands in for the mounted one."""

        def _forward(self, request, body):
            if "/_mount" in request.path:
                live.create_index(request.body["renamed_index"])
                return 200, JSON, b'{"accepted": true}'
            status, headers, raw = super()._forward(request, body)
            if request.path.startswith("/_cluster/state/metadata/partial-a?") and b"partial-a" in raw:
                reply = json.loads(raw)
                reply["metadata"]["indices"]["partial-a"]["settings"] |= cold | {
                    "index.store.snapshot.partial": "true"
                }
                return status, JSON, json.dumps(reply).encode()
            return status, headers, raw

    assert "not mounted" in run(act("cold2frozen", "restored-")).err
    with Mounting(live) as pretender:
        pretender.replies = {"/_settings": {"restored-a": {"settings": cold}}}
        configure(f'default_host = "x"\n[hosts.x]\nurl = "{pretender.url}"\nprotected = false')

        assert run(act("cold2frozen", "restored-")).code == 0

    assert pretender.writes[0].path == "/_snapshot/backups/s/_mount?storage=shared_cache"
    assert live.index_names() == list(members(live, "a")) == ["partial-a"]
