"""What an error or a finding suggests works when it is followed. The incidents' advice is tried in their tests."""

import shlex

import pytest

from tests.support.backups import add_red_index, documents, take
from tests.support.cures import add_alias, set_index
from tests.support.suggestions import changes, follow, follow_findings, suggested

# A mistake, and the words that its hint leaves for a person to supply.
LOOK_UPS = {
    "health diff": {},
    "index show zzz": {},
    "index delete 'zzz*' --yes": {},
    "index delete '*' --max-targets 1 --yes": {},
    "index rollover zzz --yes": {},
    "alias list zzz": {},
    "template show zzz": {},
    "shard explain": {},
    "shard explain orders 7": {},
    "shard accept-loss orders 0 --yes": {},
    "task show zzz": {},
    "task show zzz:1": {},
    "repo show zzz": {},
    "repo create outside --type fs --location /nowhere --yes": {},
    "snapshot show zzz": {},
    "snapshot show b/zzzzzz": {},
    "snapshot delete 'b/zzz*' --yes": {},
    "snapshot prune 'b/zzz*' --keep-last 1 --yes": {},
    "snapshot restore b/s --index zzz --yes": {"+snapshot show": "b/s"},
    "health fix zzz": {},
    "index list --cached": {},
    "index list --host zzz": {"NAME": "test"},
    "node drain {node} --yes": {"+node check": "{node}"},
}


def test_each_hint_that_says_where_to_look_works(cli, live, repo):
    live.create_index("other")
    take(live)
    followed = 0
    for line, fill in LOOK_UPS.items():
        failed = cli(*shlex.split(line.format(node=live.node)))
        assert failed.code != 0, line
        for advice in suggested(failed.err):
            follow(cli, advice, fill=fill)
            followed += 1
    assert followed >= len(LOOK_UPS) - 1


def write_index(name, *others):
    def arrange(live):
        for index in (name, *others):
            live.create_index(index, docs=1)
        add_alias(live, "w", name, is_write_index=True)

    return arrange


def red_write_index(live):
    add_red_index(live, "plain")
    add_alias(live, "w", "plain", is_write_index=True)


def replaceable_write_index(live):
    write_index("plain")(live)
    take(live)


def two_members(**options):
    def arrange(live):
        live.create_index("a-1")
        live.create_index("a-2")
        add_alias(live, "w", "a-1", **options)
        add_alias(live, "w", "a-2")

    return arrange


def closed(live):
    live.request("POST", "/orders/_close")


def read_only(live):
    set_index(live, "orders", {"blocks.read_only": True})


OBSTACLES = {
    "numbered": (write_index("a-000001"), "index delete a-000001", {}),
    "not numbered": (write_index("plain"), "index close plain", {}),
    "next number taken": (write_index("a-000001", "a-000002"), "index forcemerge a-000001", {}),
    "retired": (write_index("plain"), "index retire plain --repo b", {}),
    "red": (red_write_index, "index delete plain", {}),
    "replaced": (replaceable_write_index, "snapshot restore b/s --index plain --replace", {}),
    "no write index": (two_members(), "index rollover w", {"+alias set": "w --write-index a-2"}),
    "leaving its alias": (two_members(is_write_index=True), "alias remove w a-1", {"INDEX": "a-2"}),
    "closed": (closed, "index reindex orders copy", {"+index open": "orders"}),
    "blocked": (read_only, "index retire orders --repo b", {"NAME": "orders"}),
    "repository": (
        lambda live: None,
        "repo create b --type fs --location {root}/other",
        {"+repo delete": "b"},
    ),
}


@pytest.mark.parametrize("case", OBSTACLES)
def test_a_refused_change_is_accepted_once_its_hint_is_followed(cli, live, repo, case):
    arrange, line, fill = OBSTACLES[case]
    words = [*shlex.split(line.format(root=live.repo_root)), "--dry-run"]
    arrange(live)
    refused = cli(*words)
    assert refused.code == 3 and any(map(changes, suggested(refused.err))), refused.err

    for advice in suggested(refused.err):
        follow(cli, advice, "--yes", fill)

    again = cli(*words)
    assert again.code == 0, again.err


@pytest.mark.parametrize("state", ["red", "closed"])
@pytest.mark.every_engine
def test_a_broken_write_index_is_restored_under_its_alias(eskit, live, state):
    saved = documents(live, "orders")
    take(live)
    if state == "red":
        live.request("DELETE", "/orders")
        add_red_index(live, "orders")
    add_alias(live, "w", "orders", is_write_index=True)
    if state == "closed":
        closed(live)

    result = eskit("snapshot restore b/s --index orders --replace --yes")

    assert result.code == 0, result.text
    assert documents(live, "w") == saved
    assert live.request("POST", "/w/_doc", {"n": 1})["_index"] == "orders"


def test_the_advice_on_a_failed_restore_works_for_a_write_index(cli, eskit, live):
    add_alias(live, "w", "orders", is_write_index=True)
    set_index(live, "orders", {"routing.allocation.require._name": "gone"})
    take(live, indices="orders")
    live.request("DELETE", "/orders")
    assert "again with --replace" in eskit("snapshot restore b/s --yes").text

    findings = cli("health", "report", "--json").json["findings"]
    follow_findings(cli, findings)

    (advice,) = [found["advice"] for found in findings if found["id"] == "allocation.restore-failed"]
    assert "--replace" in advice and "--anywhere" in advice
    assert eskit("snapshot restore b/s --replace --anywhere --yes").code == 0
    assert len(documents(live, "w")) == 20
