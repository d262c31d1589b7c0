"""A paste from Kibana's console reads as the JSON that the console would send."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from eskit.base.errors import UsageError
from eskit.base.json_files import read_documents, read_json
from eskit.base.limits import USER_FILE
from eskit.commands.shared.copies.mapping_file import read_mapping_file

DEFINITIONS = Path(__file__).parents[3] / "shared/user-files/definitions"


@pytest.fixture
def saved(tmp_path):
    def save(text, **options):
        (tmp_path / "m.json").write_text(text, **{"encoding": "utf-8"} | options)
        return tmp_path / "m.json"

    return save


@pytest.mark.parametrize("options", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
@pytest.mark.parametrize(
    "text, body",
    [
        ('PUT /m1\n{"a": 1}', {"a": 1}),
        ('put m1?pretty // it\'s "new" {really}\n{"a": 1}', {"a": 1}),
        ('PUT m1 {"a": 1}', {"a": 1}),
        ('GET /*/_mapping\n{"a": 1}\n/* end */', {"a": 1}),
        ('DELETE m1\n\nPUT m1\n{"a": 1}\n\nGET m1/_mapping\n', {"a": 1}),
        ('# GET /m1/_mapping 200 OK\n#! [types removal] "x\n{"a": 1}', {"a": 1}),
        ('{ // one\n"a": /* two\n" */ 1 # three\n}', {"a": 1}),
        (
            '{"a": "http://x/#y /* z */ PUT NaN \\"", "b": ""}',
            {"a": 'http://x/#y /* z */ PUT NaN "', "b": ""},
        ),
        ('{"a": """\n emit("x\\d"); // {\n""", "b": 2}', {"a": '\n emit("x\\d"); // {\n', "b": 2}),
        ('{"a": 1, "a": 1}', {"a": 1}),
    ],
)
def test_a_paste_gives_its_body(saved, text, body, options):
    assert read_json(saved(text, **options)).body == body


def test_each_body_comes_with_its_own_request(saved):
    found = read_documents(saved('DELETE a\nPUT a\n{"x": """\n"""}\n[2]\npost /b/_doc\n{}'))

    assert [(one.method, one.path, one.line) for one in found] == [
        ("PUT", "a", 3),
        (None, None, 5),
        ("POST", "/b/_doc", 7),
    ]


@pytest.mark.parametrize(
    "text, cause",
    [
        ('PUT m\n{"a": """\n\n""",\n}', "line 4: a comma has nothing after it"),
        ('/*\n*/{"a": 1\n"b": 2}', "line 2: a comma is missing"),
        ("{\n'a': 1}", "line 2: ' is not a quote"),
        ("{\n“a”: 1}", "line 2: “ is not a quote"),
        ('{\n\xa0"a": 1}', "line 2: it has the invisible character U+00A0"),
        ('{"a": "b\n}', "line 1: a quote is not closed"),
        ('{\n"a": """b}', 'line 2: """ is never closed'),
        ("{\n/* a}", "line 2: /* is never closed"),
        ('{\n"a": {}\n\n', "line 2: the file ends before"),
        ('PUT a\n{"a": {}\nPUT b\n{}', "line 3: a request starts before"),
        ("{}\n}", "line 2: this } closes nothing"),
        ('{"x": {"a": 1},\n"a": 1,\n"a": 2}', "line 3: 'a' is given twice"),
        ('{\n"a": -Infinity}', "line 2: it has Infinity"),
        ('{"a": 1e999}', "too large a number"),
        ('{\n"a": yes}', "line 2: expecting value, at 'yes}'"),
        ("curl -XPUT localhost -d '{}'", "line 1: this is a curl command"),
        ("My mapping\n{}", "line 1: 'My mapping' stands outside"),
        ("PUT a\n{}\nPUT b\n{}", "2 bodies, at lines 2, 4"),
        ("GET a/_mapping\n", "holds no JSON"),
        pytest.param("[" * 100_000, f"{USER_FILE.depth} levels", id="deep"),
        pytest.param("[" + "{}," * USER_FILE.values + "{}]", "values", id="many"),
        pytest.param(" " * (USER_FILE.size + 1), "MB", id="large"),
    ],
)
def test_an_error_has_its_line_cause_and_remedy(saved, text, cause):
    with pytest.raises(UsageError) as raised:
        read_json(saved(text))

    assert cause in raised.value.message and raised.value.hint


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
@given(st.dictionaries(*[st.text('"\\/*#{}[]:, \nPUTé', max_size=8)] * 2), st.sampled_from([None, 1]))
def test_plain_json_is_never_misread(saved, body, indent):
    assert read_json(saved(json.dumps(body, indent=indent, ensure_ascii=False))).body == body


@pytest.mark.skipif(not DEFINITIONS.exists(), reason="other people's files are not in the repository")
def test_files_from_real_projects():
    assert len(read_documents(DEFINITIONS / "flink-ci-four-requests.es")) == 4
    mapping = read_mapping_file(DEFINITIONS / "pfelk-component-mappings.console", "old").mapping
    assert mapping["properties"]["@timestamp"] == {"type": "date"}
    with pytest.raises(UsageError, match="holds no mapping, but policy"):
        read_mapping_file(DEFINITIONS / "pfelk-ilm.console", "old")
    with pytest.raises(UsageError, match="made of components"):
        read_mapping_file(DEFINITIONS / "malcolm-index-template-placeholders.json", "old")
