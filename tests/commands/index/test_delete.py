from tests.support.backups import throttle
from tests.support.invocations import change, work_index

INVOCATION = change("{work}", work_index)


def test_a_long_list_is_sent_in_batches_that_the_server_takes(cli, live, hosts, proxy):
    for number in range(22):
        live.create_index(f"{number:02}-{'x' * 240}")

    assert cli("index", "delete", "*", "--yes").code == 0

    assert len(proxy.writes) == 2 and live.index_names() == []


def test_what_cron_needs(cli, live, hosts, proxy):
    for name in ("logs-1", "logs-2"):
        live.create_index(name)

    def delete(*words):
        return cli("index", "delete", *words, "--yes")

    young = delete("logs-*", "--older-than", "30d")
    assert young.code == 0 and "Nothing to do" in young.out
    assert (delete("none-*").code, delete("none-*", "--allow-empty").code) == (1, 0)
    assert delete("logs-*", "--max-targets", "1").code == 3
    assert "could be minutes or months" in delete("logs-*", "--older-than", "1M").err
    assert proxy.writes == []


def test_an_exclusion_covers_an_alias_and_a_mistyped_one_is_pointed_out(cli, live, hosts):
    for name in ("logs-1", "logs-2"):
        live.create_index(name)
    live.request("PUT", "/logs-1/_alias/precious")

    def plan(exclude):
        return cli("index", "delete", "logs-*", "--exclude", exclude, "--dry-run", "--json").json["plan"]

    assert [target["name"] for target in plan("precious")["targets"]] == ["logs-2"]
    assert "--exclude logs-11 names nothing. Did you mean logs-1?" in plan("logs-11")["notes"]


def test_a_kept_index_is_never_deleted(cli, live, hosts, proxy):
    hosts('keep = ["orders*"]')
    for name in ("orders-1", "logs-1"):
        live.create_index(name)

    refused = cli("index", "delete", "*", "--yes")

    assert refused.code == 3 and "keep list" in refused.err and proxy.writes == []


def test_the_plan_of_a_delete_says_what_is_backed_up(cli, backed_up):
    plan = cli("index", "delete", "bare", "reborn", "saved", "--dry-run", "--json").json["plan"]

    bare, reborn, saved = (target["note"] for target in plan["targets"])
    assert bare.endswith("NO BACKUP") and "earlier index" in reborn
    assert "backup repo/first" in saved and "unchanged since" in saved


def test_an_index_that_is_being_snapshotted_is_not_reported_deleted(eskit, live, repo):
    throttle(live, repo)
    live.request("PUT", "/_snapshot/b/s")
    result = eskit("index delete orders --yes")
    assert (result.code, live.index_names()) == (1, ["orders"])
    assert "being snapshotted" in result.text
