"""Streams and rollover, on the real engine."""

from datetime import UTC, datetime

import pytest

from eskit.health.checks.lifecycle import rollover
from tests.support.invocations import change
from tests.support.streams import findings, stream


def write_alias(stage):
    stage.send("DELETE /{work}")
    stage.names["roll"] = f"roll-{stage.names['new']}"
    aliases = {stage.names["roll"]: {"is_write_index": True}}
    stage.send("PUT /{work}", {"settings": {"number_of_replicas": 0}, "aliases": aliases})


INVOCATION = change("{roll} --new-index {new}", write_alias)
pytestmark = pytest.mark.usefixtures("hosts")


def series(live, index, alias="app", **member):
    live.request("PUT", f"/{index}", {"settings": {"number_of_replicas": 0}, "aliases": {alias: member}})


def test_an_alias_rolls_over_only_once_a_condition_is_met(live, proxy, cli):
    series(live, "app-000001", is_write_index=True)
    live.request("POST", "/app/_doc?refresh=true", {})

    assert cli("index", "rollover", "app", "--max-docs", 2, "--max-age", "1d", "--yes").code == 0
    assert not proxy.writes
    assert cli("index", "rollover", "app", "--max-docs", 1, "--max-age", "1d", "--yes").code == 0
    assert live.request("POST", "/app/_doc", {})["_index"] == "app-000002"


def test_the_plan_warns_of_what_the_alias_and_the_new_index_lose(live, cli):
    series(live, "app-1")

    plan = " ".join(cli("index", "rollover", "app", "--dry-run").out.split())

    assert "app-000002" in plan and "leaves the alias" in plan and "No template matches" in plan


def test_a_taken_name_is_found_and_naming_the_next_index_cures_it(live, cli):
    series(live, "app-000001", is_write_index=True)
    live.create_index("app-000002")
    series(live, "orders", alias="shop", is_write_index=True)  # never meant to roll over
    assert live.status("POST", "/app/_rollover") == 400

    (found,) = findings(cli)
    assert found["id"] == "lifecycle.rollover-blocked" and "app-000002, already exists" in found["cause"]
    assert cli("index", "rollover", "app", "--yes").code == 3
    assert cli("index", "rollover", "app", "--new-index", "app-000003", "--yes").code == 0
    assert findings(cli) == []


@pytest.mark.needs("data_streams")
def test_a_stream_restored_without_its_template_cannot_roll_over(live, cli):
    stream(live)
    live.create_repo("r")
    live.request("PUT", "/_snapshot/r/s?wait_for_completion=true", {"indices": "events"})
    live.request("DELETE", "/_data_stream/events")
    live.request("DELETE", "/_index_template/events")
    live.request("POST", "/_snapshot/r/s/_restore?wait_for_completion=true", {"indices": "events"})
    assert live.status("POST", "/events/_rollover") == 400

    (found,) = [f for f in cli("health", "report", "--json").json["findings"] if "events" in f["resources"]]
    assert found["id"] == "lifecycle.rollover-blocked" and "No index template matches" in found["cause"]
    assert cli("index", "rollover", "events", "--yes").code == 3


def test_an_index_in_the_place_of_a_rollover_alias_is_one_finding():
    rolling = {"index.lifecycle.name": "hot", "index.lifecycle.rollover_alias": "app"}
    settings, now = {"app-000001": rolling}, datetime.now(UTC)

    assert [found.id for found in rollover.function({}, settings, now)] == ["lifecycle.rollover-blocked"]
    # writes.name-taken reports this one, with the remedy that fits it.
    assert list(rollover.function({}, settings | {"app": {}}, now)) == []


@pytest.mark.parametrize(("name", "code"), [("app-000001", 3), ("ap*", 1), ("", 1)])
def test_only_an_alias_or_stream_by_its_exact_name_rolls_over(live, proxy, cli, name, code):
    series(live, "app-000001", is_write_index=True)

    assert cli("index", "rollover", name, "--yes").code == code and not proxy.writes
