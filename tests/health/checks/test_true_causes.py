"""Figures and verdicts that could be taken for something that they are not."""

import pytest

from eskit.base import secrets
from eskit.cluster.readers.sources import SOURCES
from tests.support.cures import add_alias, set_index, settings_of


def blocks(cli):
    findings = cli("health", "report", "--json").json["findings"]
    return [(found["severity"], found["resources"]) for found in findings if found["id"] == "blocks.index"]


@pytest.mark.needs("reindex")
def test_the_blocked_source_of_a_reindex_is_no_alarm_behind_an_alias_for_searches(cli, live, hosts):
    live.create_index("orders-v1", docs=3)
    for alias in ("orders", "reports"):
        add_alias(live, alias, "orders-v1")
    assert cli("index", "set", "orders-v1", "--setting", "blocks.write=true", "--yes").code == 0

    assert cli("index", "reindex", "orders-v1", "orders-v2", "--swap-alias", "orders", "--yes").code == 0

    assert blocks(cli) == [("info", ["orders-v1"])]


@pytest.mark.parametrize(
    ("alias", "severity"), [("orders-read", "info"), ("orders-write", "critical"), ("shop", "critical")]
)
def test_a_block_behind_an_alias_is_critical_only_if_writes_may_come_through_it(
    cli, live, hosts, alias, severity
):
    live.create_index("orders")
    add_alias(live, alias, "orders")
    set_index(live, "orders", {"blocks.write": True})

    assert blocks(cli) == [(severity, ["orders"])]


def test_node_list_gives_the_cpu_of_the_machine_apart_from_that_of_the_process(cli, live, hosts, proxy):
    stats = live.get(SOURCES["node_stats"].path)
    (node,) = stats["nodes"].values()
    node["os"]["cpu"]["percent"], node["process"]["cpu"]["percent"] = 97, 17
    proxy.fault((200, stats), path="^/_nodes/stats")

    (row,) = cli("node", "list", "--json").json

    assert (row["cpu_percent"], row["process_cpu_percent"]) == (97, 17)
    assert "whole machine" in cli("node", "list").err


def test_template_show_gives_the_mapping_that_a_new_index_gets(cli, live, hosts):
    def mapping(kind, **fields):
        user = {"properties": {name: {"type": type} for name, type in fields.items()}}
        rule = {"words": {"match_mapping_type": "string", "mapping": {"type": kind}}}
        return {"mappings": {"dynamic_templates": [rule], "properties": {"user": user}}}

    live.request("PUT", "/_component_template/base", {"template": mapping("text", id="long", name="text")})
    own = {"index_patterns": ["app-*"], "composed_of": ["base"], "template": mapping("keyword", id="keyword")}
    live.request("PUT", "/_index_template/app", own)
    live.request("PUT", "/app-1")

    shown = cli("template", "show", "app", "--json").json

    assert shown["mappings"] == live.get("/app-1/_mapping")["app-1"]["mappings"]
    assert shown["mapping_sources"] == ["base", "app"]


def test_a_report_that_could_check_nothing_fails_and_is_never_a_baseline(cli, live, hosts, proxy):
    live.create_index("orders")
    assert cli("health", "report").code == 0
    proxy.fault(403, path="^/.")

    blind = cli("health", "report", "--json")

    assert blind.code == 1 and {found["id"] for found in blind.json["findings"]} == {"check.unknown"}
    assert cli("health", "report", "--fail-on", "critical").code == 5
    assert cli("health", "diff").code == 1
    proxy.heal()
    live.create_index("newer")
    assert cli("health", "diff", "--json").json["indices_come"] == ["newer"]


def test_a_setting_about_tokens_of_text_is_sent_and_shown(cli, live, hosts):
    key = "index.analysis.tokenizer.short.max_token_length"
    settings = ["--setting", "analysis.tokenizer.short.type=standard", "--setting", f"{key}=5"]

    assert cli("index", "create", "words", "--replicas", "0", *settings, "--yes").code == 0

    assert (
        settings_of(live, "words")[key]
        == cli("index", "show", "words", "--json").json["settings"][key]
        == "5"
    )


@pytest.mark.parametrize(
    ("key", "secret"),
    [
        ("max_token_length", False),
        ("token_separator", False),
        ("index.analysis.filter.secret_words.stopwords", False),
        ("xpack.security.authc.api_key.enabled", False),
        ("xpack.security.authc.token.timeout", False),
        ("xpack.security.authc.password_hashing.algorithm", False),
        ("session_token", True),
        ("xpack.notification.email.account.a.smtp.password", True),
        ("aws_access_key_id", True),
    ],
)
def test_a_key_is_secret_if_it_holds_one_and_not_if_it_only_mentions_one(key, secret):
    assert secrets.is_secret_key(key) is secret


@pytest.mark.parametrize("word", ["local", "not-needed"])
def test_a_key_that_is_an_everyday_word_is_masked_only_as_a_credential(monkeypatch, word):
    monkeypatch.setattr(secrets, "_revealed", set())
    secrets.remember(word)
    prose = f'The {word} disk of host {word}: {{"host":"{word}"}}'

    assert secrets.redact(prose) == prose
    assert secrets.redact(f"Bad API key provided: {word}; ops:{word}") == "Bad API key provided: ***; ops:***"
