"""ILM, SLM, ISM and their kin.

Indices and snapshots are real. The lifecycle replies are constructed from the specifications, except where a
test reads a recorded one.
"""

import json
from datetime import UTC, datetime

from eskit.cluster.model.indices import Alias
from eskit.cluster.model.managed import ManagedIndices
from eskit.health.checks import lifecycle
from tests.support.invocations import Invocation, lifecycle_replies
from tests.support.lifecycles import (
    days_left,
    findings,
    ilm,
)

INVOCATION = Invocation("", lifecycle_replies)


def test_errors_are_grouped_by_cause_and_a_retry_that_deletes_is_never_unattended(elastic, cli):
    shrink = {name: ilm("month", 9, "warm/shrink/shrink", f"[{name}] has no room") for name in ("a", "b")}
    doomed = {
        "doomed": ilm("month", 40, "delete/delete/delete", "blocked"),
        "overdue": ilm("month", 40, "warm/forcemerge/forcemerge", "disk full"),
    }
    orphan = {"managed": True, "policy": "gone", "step_info": {"reason": "policy [gone] does not exist"}}
    elastic.manage(shrink | doomed | {"orphan": orphan})
    elastic.effects["/a,b/_ilm/retry"] = {"/*/_ilm/explain": {"indices": doomed}}

    stuck = {tuple(found["resources"]): found for found in findings(cli, "lifecycle.error")}
    assert list(stuck) == [("a", "b"), ("doomed",), ("overdue",)] and not stuck["doomed",]["automatic"]
    assert "has no room" in stuck["a", "b"]["cause"]
    assert "index.lifecycle.name = gone" in findings(cli, "lifecycle.missing-policy")[0]["cause"]
    assert len(cli("lifecycle", "explain", "--errors", "--json").json) == 5

    cli("health", "fix", "lifecycle.error", "--yes")
    assert [request.path for request in elastic.writes] == ["/a,b/_ilm/retry"]


def test_a_stream_whose_explanation_is_refused_keeps_its_dates_and_is_unknown(elastic, live, cli):
    elastic.manage({"a": ilm("month", 25)})
    for name in ("s-000001", "s-000002"):
        live.create_index(name)
    backing = [{"index_name": f"s-00000{n}", "managed_by": "Data stream lifecycle"} for n in (1, 2)]
    stream = {"name": "s", "indices": backing, "lifecycle": {"data_retention": "3d"}}
    elastic.replies["/_data_stream"] = {"data_streams": [stream]}
    elastic.fault(403, path="/_lifecycle/explain", times=None)

    explained = cli("lifecycle", "explain", "--json")

    assert explained.code == 1
    assert [(row["failed"], days_left(row)) for row in explained.json] == [
        (False, 5),
        (None, 3),
        (None, None),
    ]
    assert "stream lifecycle errors" in findings(cli, "check.unknown")[0]["resources"]


def test_the_specifications_examples_and_a_recorded_explain_are_read(elastic, live, cli, reply):
    for path, file in {
        "/_ilm/policy": "spec/examples/ilm.get_lifecycle.1.json",
        "/_slm/policy": "spec/examples/slm.get_lifecycle.1.json",
        "/*/_ilm/explain": "elasticsearch_exporter/ilm_explain.6.6.0.json",
    }.items():
        elastic.replies[path] = json.loads(reply(file).read_text())

    shown = cli("lifecycle", "show", "my_policy", "--json").json
    assert (shown["deletes_after"], shown["indices"]) == ("30d", ["facebook"])
    assert cli("lifecycle", "explain", "--json").json[0]["expires_at"] == "2022-09-17T05:05:38Z"
    assert cli("snapshot", "policies", "--json").json[0]["repo"] == "my_repository"


def test_settings_alone_show_a_missing_alias_and_a_name_with_no_number():
    def rolling(alias, **more):
        return {"index.lifecycle.name": "p", "index.lifecycle.rollover_alias": alias, **more}

    done = rolling("former", **{"index.lifecycle.indexing_complete": "true"})
    settings = {"a-000001": rolling("a"), "plain": rolling("b"), "done-000001": done}
    aliases = {"b": Alias("b", {"plain": {}})}

    missing, unnumbered = lifecycle.rollover.function(
        aliases, settings, datetime.now(UTC), {}, [], ManagedIndices({})
    )

    assert (missing.severity, missing.resources) == ("warning", ["a-000001"])
    assert "plain, does not end in a dash and a number" in unnumbered.cause
