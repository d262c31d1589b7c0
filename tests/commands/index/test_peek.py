import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.fake_model import call, say
from tests.support.invocations import Invocation

INVOCATION = Invocation("{orders} --by n", reads_documents=True)
NOW = datetime.now(UTC).replace(microsecond=0)


def ago(hours):
    return (NOW - timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ")


@pytest.fixture
def logs(live, hosts):
    for index, host, hours in [
        ("logs-1", "web", 30),
        ("logs-1", "batch", 20),
        ("logs-2", "web", 2),
        ("logs-2", "web", 0),
    ]:
        live.request(
            "POST", f"/{index}/_doc?refresh=true", {"@timestamp": ago(hours), "host": host, "said": "PRIVATE"}
        )


def peek(cli, *words):
    return cli("index", "peek", *words, "--json")


@pytest.mark.every_engine
def test_it_shows_who_stopped(cli, logs, proxy):
    found = peek(cli, "logs-*", "--by", "host", "--limit", "1").json

    assert (found["count"], found["oldest"], found["newest"]) == (4, ago(30), ago(0))
    assert found["groups"] == [
        {"value": "batch", "count": 1, "newest": ago(20)},
        {"value": "web", "count": 3, "newest": ago(0)},
    ]
    assert [(one["_index"], one["@timestamp"]) for one in found["documents"]] == [("logs-2", ago(0))]
    assert not proxy.writes


@pytest.mark.parametrize(
    ("words", "documents"),
    [("--since 3h", 2), ("--query host:batch", 1), ("--query host:batch --since 3h", 0)],
)
def test_a_query_and_a_time_narrow_it(cli, logs, words, documents):
    found = peek(cli, "logs-*", *words.split()).json

    assert found["count"] == documents and (found["newest"] is None) == (documents == 0)


def test_a_mistyped_field_and_a_guessed_time_field_are_said(cli, live, hosts):
    live.request("POST", "/users/_doc?refresh=true", {"user": "a", "deleted_at": ago(9)})

    said = peek(cli, "users", "--query", 'usr:a OR user:"b c:d"').err

    assert "no field named usr. Did you mean user?" in said and "named c" not in said
    assert "Times are those of deleted_at" in said


def test_the_text_gives_ages(cli, logs):
    shown = cli("index", "peek", "logs-*", "--by", "host").out

    assert shown.startswith("4 documents\nOldest") and "batch" in shown and "20 hours ago" in shown


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ("nothing", 1, "No open index"),
        ("nothing-*", 1, "No open index"),
        ("_nodes", 1, "No open index"),
        ("logs-* --by hots", 1, "no field named 'hots'"),
        ("logs-* --by _id", 2, "cannot be grouped by"),
        ("logs-* --query host:*eb", 2, "No term may start with *"),
        ("logs-* --query host:(web", 2, "Lucene"),
        ("logs-* --time-field host", 2, "The date fields are: @timestamp"),
        ("logs-* --limit 101", 2, "at most 100"),
        ("logs-* --host demo", 2, "holds no documents"),
    ],
)
def test_what_cannot_be_answered_says_why(cli, logs, words, code, said):
    result = peek(cli, *words.split())

    assert result.code == code and said in result.err


def test_an_index_with_no_time_has_a_count_and_unknown_times(cli, live, hosts):
    live.create_index("plain", docs=150)

    result = peek(cli, "plain", "--by", "n")

    assert (result.json["count"], result.json["newest"], len(result.json["groups"])) == (150, None, 100)
    assert "times are unknown" in result.err and "with 50 documents" in result.err
    assert peek(cli, "plain", "--since", "1h").code == 2


def test_a_field_with_two_types_is_not_grouped_by(cli, live, hosts):
    live.request("PUT", "/a-1", {"mappings": {"properties": {"code": {"type": "long"}}}})
    live.request("PUT", "/a-2", {"mappings": {"properties": {"code": {"type": "keyword"}}}})

    assert "several types" in peek(cli, "a-*", "--by", "code").err


def test_a_missing_shard_makes_the_count_a_lower_bound(cli, live, logs):
    nowhere = {"routing.allocation.require._name": "nowhere"}
    live.request("PUT", "/logs-3?wait_for_active_shards=0", {"settings": nowhere})

    result = peek(cli, "logs-*")

    assert (result.code, result.json["complete"]) == (
        1,
        False,
    ) and "1 of 3 shards did not answer" in result.err


def test_a_field_that_holds_a_secret_is_masked(cli, live, hosts):
    live.request("POST", "/logins/_doc?refresh=true", {"password": "hunter2hunter2"})

    result = peek(cli, "logins", "--by", "password")

    assert result.json["count"] == 1 and "hunter2" not in result.out


def test_a_long_value_is_cut(cli, live, hosts):
    live.request("POST", "/long/_doc?refresh=true", {"text": "x " * 5000, "list": list(range(500))})

    [document] = peek(cli, "long").json["documents"]

    assert (len(document["text"]), len(document["list"])) == (501, 21)


@pytest.mark.parametrize(("opt_in", "is_seen"), [("", False), ("ai_sees_values = true\n", True)])
def test_a_model_gets_counts_and_times_and_values_only_by_opting_in(cli, logs, hosts, model, opt_in, is_seen):
    hosts(opt_in + model.config)
    model.script(
        call("command_run", command="index peek", arguments={"name": "logs-*", "by": "said"}), say("Yes.")
    )

    assert cli("ai", "is data arriving?").code == 0

    result = json.loads(model.results()[0]["content"])["result"]
    assert (result["count"], result["groups"][0]["newest"]) == (4, ago(0))
    assert (b"PRIVATE" in model.raw[-1]) is is_seen
    assert ("set ai_sees_values" in model.results()[0]["content"]) is not is_seen
