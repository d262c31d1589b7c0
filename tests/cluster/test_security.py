"""Logins, limited accounts and system indices, on a node with security on."""

import time

import pytest

from eskit.cluster.model import privileges
from tests.support.backups import take
from tests.support.engine.accounts import JANITOR

FLOOD = "index.blocks.read_only_allow_delete"
WATERMARK = "cluster.routing.allocation.disk.watermark"


@pytest.fixture
def as_account(cli, configure):
    def run(account, line):
        login = f'username = "{account.username}"\npassword = "{account.password}"'
        login = f'api_key = "{account.api_key}"' if account.api_key else login
        configure(f'[hosts.test]\nurl = "{account.url}"\nprotected = false\n{login}\n')
        result = cli(*line.split(), "--host", "test")
        result.text = " ".join((result.out + result.err).split())
        return result

    return run


@pytest.fixture
def shop(secured):
    for name in ("logs-1", "logs-2", "payments", "users"):
        secured.create_index(name, docs=2)
    secured.create_repo("b")
    return secured


@pytest.fixture
def limited(shop):
    # The test build takes `_data_stream` for an index.
    role = {"cluster": ["all"], "indices": [{"names": ["logs-*", "_data_stream"], "privileges": ["all"]}]}
    return shop.create_user("logs", role)


def add_tasks_index(server):
    task = server.request("POST", "/users/_forcemerge?wait_for_completion=false")["task"]
    server.get(f"/_tasks/{task}?wait_for_completion=true")
    while server.status("GET", f"/.tasks/_doc/{task}") != 200:
        time.sleep(0.05)
    return task


@pytest.mark.every_engine
def test_a_password_works_and_a_wrong_one_is_named(shop, as_account):
    wrong = as_account(shop.login(shop.username, "not-the-password"), "index list")

    assert "payments" in as_account(shop, "index list").out
    assert wrong.code == 4 and "unable to authenticate user [admin]" in wrong.text
    assert "not-the-password" not in wrong.text


@pytest.mark.needs("security_api")
def test_an_api_key_works_until_it_is_withdrawn_or_expires(shop, as_account):
    key, brief = shop.create_api_key("key"), shop.create_api_key("brief", expiration="1ms")
    assert "payments" in as_account(key, "index list").out
    shop.withdraw_api_key(key)

    for line in ("index list", "health report", "index delete users --yes"):
        withdrawn, expired = as_account(key, line), as_account(brief, line)
        assert withdrawn.code == 4 and "invalidated" in withdrawn.text and key.api_key not in withdrawn.text
        assert expired.code == 4 and "expired" in expired.text


@pytest.mark.every_engine
def test_a_limited_accounts_report_is_never_ok(shop, limited, as_account):
    take(shop)
    shop.request("PUT", "/payments/_settings", {"index.blocks.read_only": True})

    report = as_account(limited, "health report --json").json

    [finding] = [one for one in report["findings"] if one["id"] == "access.limited"]
    assert report["status"] == finding["severity"] == "warning"
    assert [name for name in finding["resources"] if name[0] != "."] == ["payments", "users"]
    assert "access.limited" not in as_account(shop, "health report --json").out


def test_an_account_that_sees_sizes_but_no_aliases_is_limited_too(shop, as_account):
    indices = [{"names": ["*"], "privileges": ["monitor"], "allow_restricted_indices": True}]
    indices.append({"names": ["logs-*", "_data_stream"], "privileges": ["view_index_metadata"]})
    account = shop.create_user("half", {"cluster": ["all"], "indices": indices})

    findings = as_account(account, "health report --json").json["findings"]

    assert "payments" in next(one for one in findings if one["id"] == "access.limited")["resources"]


@pytest.mark.every_engine
def test_a_partial_backup_names_what_it_left_out(shop, limited, as_account):
    receipt = as_account(limited, "snapshot create b/s --yes --json").json

    assert sorted(shop.get("/_snapshot/b/s")["snapshots"][0]["indices"]) == ["logs-1", "logs-2"]
    assert "leaving out 2 that the account may not see: payments, users" in receipt["summary"]
    assert "may not see" not in as_account(limited, "snapshot create b/logs --index logs-* --yes").text


@pytest.mark.parametrize(
    "line",
    ["snapshot coverage", "index set * --replicas 1 --dry-run", "index delete pay* --yes", "index list pay*"],
)
def test_a_pattern_says_what_the_account_may_not_see(limited, as_account, line):
    assert "may not see them: payments" in as_account(limited, line).text


def test_an_index_that_the_account_may_not_see_is_not_called_missing(limited, as_account):
    for line in ("index show payments", "index delete payments --allow-empty --yes"):
        result = as_account(limited, line)
        assert result.code == 1 and "payments exists, but the account may not see it" in result.text


@pytest.mark.parametrize("line", ["index create payments", "snapshot restore b/s --index payments --replace"])
def test_the_name_of_an_index_that_the_account_may_not_see_is_not_free(shop, limited, as_account, line):
    take(shop)

    result = as_account(limited, f"{line} --dry-run")
    assert (
        result.code == 3 and "already an index named payments, which the account may not see" in result.text
    )


def test_a_drill_is_refused_before_it_leaves_a_copy_that_it_may_not_remove(shop, limited, as_account):
    take(shop)
    before = shop.index_names()

    for line in (
        "snapshot verify b/s --index logs-1",
        "snapshot restore b/s --index logs-1 --replace",
        "index retire logs-1 --repo b --verify",
    ):
        result = as_account(limited, f"{line} --yes")
        assert result.code == 3 and "read and delete_index" in result.text
    assert shop.index_names() == before


@pytest.mark.needs("security_api")
def test_system_indices_are_marked_and_wide_patterns_leave_them_out(shop, as_account):
    add_tasks_index(shop)

    listed = as_account(shop, "index list --hidden --json")
    changed = as_account(shop, "index set * --hidden --replicas 1 --yes")
    deleted = as_account(shop, "index delete * --hidden --yes")

    assert [row["name"] for row in listed.json if row["system"]] == [".security-7", ".tasks"]
    assert "System indices: .security-7, .tasks" in listed.err
    for result in (changed, deleted):
        assert (
            result.code == 0 and "system indices (name one to change it): .security-7, .tasks" in result.text
        )
    assert shop.index_names() == [".security-7", ".tasks"]


@pytest.mark.needs("security_api")
def test_a_named_system_index_is_marked_and_spoils_nothing(shop, as_account):
    add_tasks_index(shop)

    result = as_account(shop, "index delete .tasks users --yes")
    refused = as_account(shop, "index delete .security-7 --yes")

    assert result.code == 1 and ".tasks: system index" in result.text and "403" in result.text
    assert "users" not in shop.index_names() and ".tasks" in shop.index_names()
    assert refused.code == 3 and "rollover" not in refused.text and "system index" in refused.text


@pytest.mark.needs("security_api")
def test_the_fix_after_flood_stage_frees_every_index_that_it_may(shop, as_account):
    add_tasks_index(shop)
    marks = {f"{WATERMARK}.{level}": "900tb" for level in ("low", "high", "flood_stage")}
    marks["cluster.routing.allocation.disk.threshold_enabled"] = True
    shop.request("PUT", "/_cluster/settings", {"persistent": marks})
    shop.login(JANITOR).request("PUT", "/.tasks,users,payments/_settings", {FLOOD: True})

    result = as_account(shop, "health fix disk.watermark --yes")

    assert result.code == 0 and "403" not in result.text
    assert shop.status("POST", "/users/_doc", {"n": 1}) == 201


@pytest.mark.needs("security_api")
def test_system_indices_are_saved_and_restored_as_feature_states(shop, as_account):
    first = add_tasks_index(shop)
    plain = as_account(shop, "snapshot create b/plain --hidden --yes")
    by_name = as_account(shop, "snapshot create b/x --index .tasks --yes")
    assert plain.code == 0 and "system indices (see --feature-state): .security-7, .tasks" in plain.text
    assert by_name.code == 2 and "--feature-state" in by_name.text
    assert as_account(shop, "snapshot coverage .tasks --json").json[0]["backed_up"] is False

    saved = as_account(shop, "snapshot create b/s --feature-state tasks --yes")
    assert saved.code == 0 and "Feature states: tasks" in saved.text
    assert as_account(shop, "snapshot coverage .tasks --json").json[0]["feature_state"] == "tasks"
    assert as_account(shop, "snapshot show b/s --json").json["feature_states"] == ["tasks"]
    second = add_tasks_index(shop)

    assert as_account(shop, "snapshot restore b/s --feature-state tasks --yes").code == 3
    assert as_account(shop, "snapshot restore b/s --feature-state task --yes").code == 1
    assert as_account(shop, "snapshot restore b/s --index .tasks --prefix x --yes").code == 2
    assert as_account(shop, "snapshot verify b/s --index .tasks --yes").code == 3
    shop.request("DELETE", "/users")
    restored = as_account(shop, "snapshot restore b/s --index .tasks,users --replace --yes")
    assert restored.code == 0 and "[destructive]" in restored.text and "users" in shop.index_names()
    assert [shop.status("GET", f"/.tasks/_doc/{task}") for task in (first, second)] == [200, 404]


@pytest.mark.needs("security_api")
def test_the_global_state_does_not_claim_to_leave_out_what_it_saves(shop, as_account):
    add_tasks_index(shop)

    result = as_account(shop, "snapshot create b/s --global-state --hidden --yes")
    drill = as_account(shop, "snapshot verify b/s --index users,* --yes")

    assert (
        result.code == 0
        and "Left out" not in result.text
        and "Feature states: security, tasks" in result.text
    )
    assert drill.code == 0 and "Left out, system indices" in drill.text


@pytest.mark.parametrize(
    "limit", [{"query": ['{"term": {"n": 1}}']}, {"field_security": [{"grant": ["*"], "except": ["n"]}]}]
)
def test_an_account_that_sees_part_of_an_index_does_not_copy_it(shop, as_account, monkeypatch, limit):
    # Such a role needs a licence, which would stay on the shared node.
    grants = [
        {"names": ["logs-*", "users"], "privileges": ["all"], **limit},
        {"names": ["us*"], "privileges": ["read"]},
        {"names": ["*"], "privileges": ["monitor"]},
    ]
    assert as_account(shop, "index migrate logs-1 --copy --dry-run").code == 0
    monkeypatch.setattr(privileges, "_read_grants", lambda reader: grants)

    for line in ("migrate logs-1 --copy", "merge logs-1 logs-2 --into new", "reindex logs-1 new"):
        refused = as_account(shop, f"index {line} --dry-run")
        assert refused.code == 3 and "hides documents or fields of logs-" in refused.text
    assert as_account(shop, "index migrate users --copy --dry-run").code == 0
