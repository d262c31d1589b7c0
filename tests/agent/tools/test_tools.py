import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eskit.agent.prompt import system_prompt
from eskit.agent.tools import offer
from eskit.agent.tools.fitting import fit
from eskit.agent.tools.toolbox import Person, Toolbox, ToolCall
from eskit.base import secrets
from eskit.base.data import to_json
from eskit.base.errors import UsageError
from eskit.changes import journal
from eskit.changes.gate import Decision
from eskit.changes.plan import Plan, Risk
from eskit.config.loading import load_config, parse_config
from eskit.registry.finding import all_operations
from eskit.registry.parameters import REQUIRED

ONE_HOST = '[hosts.prod]\nurl = "http://127.0.0.1:9"\n'


@pytest.fixture(autouse=True)
def no_secrets_left_over(monkeypatch):
    monkeypatch.setattr(secrets, "_revealed", set())


def never(proposal):
    pytest.fail(f"a person was asked to {proposal.plan.summary}")


def toolbox(text=None, approve=never, **options):
    config = load_config() if text is None else parse_config(text, Path("config.toml"))
    return Toolbox(config, Person(approve, lambda question: "yes"), **options)


def use(box, tool, /, **arguments):
    result = box.call(ToolCall("call-1", tool, arguments))
    assert result.is_error == ("error" in json.loads(result.content))
    return json.loads(result.content)


def size(box):
    return len(to_json({"system": system_prompt(box), "tools": box.definitions}))


def test_the_prompt_stays_within_its_budget_whatever_is_added(monkeypatch):
    assert size(toolbox(ONE_HOST)) <= 14_000
    known = all_operations()
    more = {f"{n}{i}": replace(op, name=f"{n}{i}") for i in range(20) for n, op in known.items()}
    monkeypatch.setattr(offer, "all_operations", lambda: known | more)
    box = toolbox("".join(ONE_HOST.replace("prod", f"cluster-{i}") for i in range(500)))
    assert size(box) <= 14_000
    assert {"health_report", "index_list", "index_delete", "command_help", "command_run"} <= box.tools.keys()
    assert "names" in use(box, "command_help", command="index close19")["input_schema"]["properties"]


def test_a_short_allow_list_gives_direct_tools_only():
    box = toolbox(ONE_HOST + '[ai]\nallow = ["index list", "health report"]')
    assert box.tools.keys() == {"index_list", "health_report", "ask_user"}
    assert size(box) < 5_000
    assert "not an allowed" in use(box, "index_delete", names=["a"])["error"]


@pytest.mark.parametrize(("name", "hint"), [("index lst", "index list?"), ("host add", "people alone")])
def test_an_unknown_name_in_the_allow_list_is_a_config_error(name, hint):
    with pytest.raises(UsageError, match=name) as raised:
        toolbox(ONE_HOST + f'[ai]\nallow = ["{name}"]')
    assert hint in raised.value.hint


def test_command_run_keeps_to_the_allow_list_and_the_checks(monkeypatch):
    monkeypatch.setattr(offer, "TOOLS_BYTES", 1_500)
    box = toolbox(ONE_HOST + '[ai]\nallow = ["index list", "index close", "index set"]')
    for command in ("index delete", "index_delete", "host remove", "ask_user", "command_run"):
        assert "not an allowed" in use(box, "command_run", command=command)["error"]
    assert "delete" not in to_json(use(box, "command_help"))
    assert "KEY=VALUE" in to_json(use(box, "command_help", command="index set"))
    close = {"command": "index close", "arguments": {"names": ["a"]}}
    assert "protected" in use(box, "command_run", **close)["error"]
    close["arguments"] |= {"yes": True}
    assert "yes (Extra" in use(box, "command_run", **close)["error"]


def test_read_only_offers_no_change():
    box = toolbox(ONE_HOST, read_only=True)
    assert {operation.risk for operation in box.operations.values()} == {Risk.READ}


@pytest.mark.parametrize("extra", ["yes", "force", "json", "dry_run", "config", "protected"])
def test_no_tool_takes_an_argument_that_is_for_people(extra):
    box = toolbox(ONE_HOST)
    for name in {*box.operations, *box.tools}:
        assert f"{extra} (Extra" in use(box, name, **{extra: True})["error"]


@pytest.mark.parametrize("wrong", [{}, {"names": "a"}, {"names": []}, {"names": ["a"], "hidden": "true"}])
def test_arguments_are_not_coerced(wrong):
    assert "Wrong arguments" in use(toolbox(ONE_HOST), "index_delete", **wrong)["error"]


def test_a_protected_host_refuses_every_change_before_anyone_is_asked(hosts, proxy):
    box = toolbox()
    changes = {name: op for name, op in box.operations.items() if op.returns is Plan}
    assert "index_delete" in changes
    for name, operation in changes.items():
        required = (p for p in operation.parameters if p.default is REQUIRED)
        arguments = {p.name: {list[str]: ["a"], int: 1}.get(p.kind, "a") for p in required}
        assert "is protected" in use(box, name, host="prod", **arguments)["error"]
    assert not proxy.requests


def test_a_protected_host_refuses_an_undo_too(cli, live, hosts):
    hosts(f'[hosts.other]\nurl = "{live.url}"\nallow = ["cluster set"]')
    assert cli("cluster", "set", "--setting", "search.max_buckets=9", "--host", "other", "--yes").code == 0

    assert "is protected" in use(toolbox(), "undo", host="other")["error"]


def test_a_hidden_host_does_not_exist():
    text = 'default_host = "vault"\n' + ONE_HOST + ONE_HOST.replace("prod", "vault") + "ai = false"
    box = toolbox(text)
    seen = [system_prompt(box), box.definitions, use(box, "index_list"), use(box, "index_list", host="vaul")]
    assert "vault" not in to_json(seen)
    assert use(box, "index_list", host="vault")["error"] == "There is no host named 'vault'."
    assert "no host named" in use(box, "index_list", host="demo")["error"]
    with pytest.raises(UsageError, match="ai = false"):
        toolbox(text, host="vault")


def test_each_call_looks_afresh_and_a_change_is_journalled_with_its_call(hosts, live):
    box = toolbox(approve=lambda proposal: Decision(True))
    assert use(box, "index_list", limit=None)["result"] == []
    assert use(box, "index_create", name="orders", replicas=0)["status"] == "done"
    assert use(box, "index_list")["totals"]["indices"] == 1
    assert journal.of_tool_call("call-1").intent.origin.front_end == "ai"


def test_a_declined_change_is_not_put_to_the_person_again(hosts, live, proxy):
    live.create_index("orders")
    decisions = [Decision(False, "close it instead")]
    box = toolbox(approve=lambda proposal: decisions.pop())
    assert use(box, "index_delete", names=["orders"])["person_says"] == "close it instead"
    assert use(box, "index_delete", names=["ord*"])["status"] == "declined"
    assert not proxy.writes


def test_a_long_listing_keeps_its_totals_and_notices():
    listed = use(toolbox("", host="demo"), "index_list")
    assert listed["totals"]["indices"] == 67
    assert listed["left_out"] == [f"{67 - len(listed['result'])} items of result"]
    assert "limit" in listed["to_narrow"]
    assert "sample data" in listed["notices"][0]


def test_a_fix_comes_as_calls_that_the_model_may_make():
    def fixes(box):
        findings = use(box, "health_report")["result"]["findings"]
        return [call for finding in findings for call in finding.get("fix_calls", ())]

    box = toolbox("", host="demo")
    assert "index_set" in [call["name"] for call in fixes(box)]
    for call in fixes(box):
        assert "read-only capture" in use(box, call["name"], **call["arguments"])["error"]
    assert fixes(toolbox("", host="demo", read_only=True)) == []


def test_an_empty_option_counts_as_not_given_but_an_empty_name_does_not():
    box = toolbox("", host="demo")
    listed = use(box, "index_list", older_than="", larger_than="", health=None)
    assert listed["totals"]["indices"] == 67
    assert "nothing ran" in use(box, "index_create", name="")["error"]


def test_the_worst_findings_are_kept():
    findings = [{"severity": "info", "summary": "x" * 300, "resources": ["a"] * 900}] * 200
    kept = json.loads(fit({"findings": [*findings, {"severity": "critical"}]}, "", str))["findings"]
    assert kept[0] == {"severity": "critical"}
    assert kept[1]["resources"][-1] == "... 895 more, 900 in all"


TEXTS = st.builds(lambda text, times: text * times, st.text(max_size=3), st.sampled_from([1, 40, 5_000]))
VALUES = st.recursive(
    TEXTS | st.none() | st.integers(),
    lambda inner: (
        st.builds(lambda item, times: [item] * times, inner, st.sampled_from([0, 2, 30]))
        | st.builds(lambda key, item: {f"{n}{key}": item for n in range(8)}, TEXTS, inner)
    ),
    max_leaves=3,
)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(VALUES)
@pytest.mark.slow
def test_any_shape_fits_and_says_so_when_cut(value):
    text = fit({"result": value}, "Ask for less.", str)
    assert len(text) <= 8_000
    assert json.loads(text) == {"result": value} or json.loads(text)["left_out"]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("see https://es.example.com:9243/_cat", "see [address-1]/_cat"),
        ("not valid for 'ES.example.com'.", "not valid for '[address-1]'."),
        ("[n1][10.0.0.7:9300] to 10.0.0.8.", "[n1][[address-1]] to [address-2]."),
        ("{n1}{Ab}{box.lan}{10.0.0.7:9300}", "{n1}{Ab}{[address-1]}"),
        ("node-10.0.0.7:9300-9400", "node-[address-1]-9400"),
        ("box.lan/10.0.0.7:9300", "[address-1]"),
        ("[fe80::1]:9300 and 2001:db8::7", "[address-1] and [address-2]"),
        ("search:9200 failed a search", "[address-1] failed a search"),
        ("10.0.0.1-10.0.0.9 or ip-10-0-3-7.ec2.internal:9200.", "[address-1] or [address-2]."),
        ("user [ops] sent hunter2hunter2", "user [***] sent ***"),
        ("agent-7.1.0.2 at 10:20:30, 2026-01-01T10:20:30Z", None),
    ],
)
def test_addresses_and_secrets_are_masked(text, masked):
    host = '[hosts.a]\nurl = ["https://ops:hunter2hunter2@es.example.com:9243", "http://search:9200"]'
    assert toolbox(host).mask(text) == (masked or text)


@pytest.mark.parametrize(
    "text",
    [
        "curl -H 'Authorization: Basic PRIVATE' x",
        '{"Authorization": "ApiKey PRIVATE"}',
        "authorization: PRIVATE",
        "curl -u elastic:PRIVATE x",
        "curl --user 'elastic:a PRIVATE' x",
        "elasticsearch.password: PRIVATE",
        '{"password":"a \\" PRIVATE"}',
        "api_key = 'a PRIVATE'",
        "tool --es-password PRIVATE",
    ],
)
def test_a_pasted_credential_is_masked(text):
    masked = toolbox(ONE_HOST).mask.pasted(f"why does {text} fail?")
    assert "PRIVATE" not in masked and masked.startswith("why does") and masked.endswith("fail?")


def test_plain_words_about_passwords_stay():
    text = "is the password wrong, or the token? sort -u shows tokenizer: standard"
    assert toolbox(ONE_HOST).mask.pasted(text) == text


def test_a_label_never_reaches_the_cluster(hosts, live, proxy):
    key = "cluster.routing.allocation.exclude._ip"
    hosts('[ai]\nallow = ["cluster set"]')
    box = toolbox(approve=lambda proposal: Decision(True))
    label = box.mask("192.0.2.7")

    for wrong in ("[address-9]", f"x{label}", "***", "[hidden]"):
        assert "nothing ran" in use(box, "cluster_set", setting=[f"{key}={wrong}"])["error"]
    assert proxy.writes == []

    assert "192.0.2.7" not in json.dumps(use(box, "cluster_set", setting=[f"{key}={label}"]))
    assert live.get("/_cluster/settings?flat_settings=true")["persistent"] == {key: "192.0.2.7"}
