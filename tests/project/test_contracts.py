"""What scripts rely on stays, and what users have stored still opens."""

import shutil
from pathlib import Path

import pytest

from eskit.cluster.readers import known_clusters
from eskit.config import Host
from eskit.health import archive
from tests.support import contracts
from tests.support.fake_model import say

STORED = Path(__file__).parents[1] / "stored"


def flat(contract):
    return {(name, item) for name, items in contract.items() for item in ["", *items]}


def test_nothing_that_was_released_is_gone():
    assert flat(contracts.pinned()) - flat(contracts.current()) == set()


def test_whatever_is_new_is_pinned():
    assert flat(contracts.current()) - flat(contracts.pinned()) == set(), (
        "run python -m tests.support.contracts"
    )


def test_the_agents_json_keeps_its_keys(cli, configure, model):
    configure(model.config)
    model.script(say("Hello."))

    assert cli("ai", "hi", "--host", "demo", "--json").json.keys() >= {
        "answer",
        "stop_reason",
        "steps",
        "usage",
        "transcript",
    }


@pytest.fixture
def stored(isolated):
    """A home folder as version 0.1 left it. These files are never regenerated: a new format gets new ones."""
    shutil.copytree(STORED / "1", isolated, dirs_exist_ok=True)


def test_a_stored_config_cache_and_export_open(cli, stored):
    assert [host["name"] for host in cli("host", "list", "--json").json] == ["test"]
    for where in (["--cached"], ["--bundle", STORED / "1/cache/eskit/test.zip"]):
        assert [row["name"] for row in cli("index", "list", "--json", *where).json] == ["logs"]
        report = cli("health", "report", "--json", *where).json
        assert "allocation.too-few-nodes" in [finding["id"] for finding in report["findings"]]


def test_stored_definitions_open(cli):
    result = cli("cluster", "diff", str(STORED / "1/definitions"), "--host", "demo", "--fail-on-drift")

    assert result.code == 0 and "no export" not in result.err


def test_a_stored_history_opens(cli, stored):
    (change,) = cli("history", "--json").json

    assert (change["outcome"], change["front_end"]) == ("done", "cli")
    assert change["steps"][0]["previous"] == {"index.refresh_interval": None}


def test_a_stored_report_and_cluster_identity_open(cli, stored):
    (path,) = archive.stored("test").values()
    kept = archive.load(path)

    assert kept.indices == ["logs"] and kept.cluster_uuid == known_clusters.last_seen(
        Host(name="test", url="http://localhost")
    )


def test_a_stored_transcript_opens_and_goes_on(cli, stored, configure, model):
    (listed,) = cli("transcript", "list", "--json").json
    assert "There is one index." in cli("transcript", "show", listed["id"]).out
    configure((STORED / "1/config/eskit/config.toml").read_text() + model.config)
    model.script(say("Still one."))

    assert cli("ai", "--continue", "and now?").code == 0
    assert "There is one index." in str(model.requests[-1]["messages"])
