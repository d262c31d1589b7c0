from datetime import UTC, datetime

import pytest

from eskit.base.data import to_json
from eskit.base.errors import UsageError
from eskit.base.sealing import unseal
from eskit.curator.action_file import read_actions
from eskit.curator.new_names import dated_name

FILE = """\
actions:
  1:
    action: delete_indices
    description: Older than ${DAYS:30} days
    options:
      ignore_empty_list: ${QUIET:True}
      timeout_override:
    filters:
    - filtertype: pattern
      kind: prefix
      value: logs-
      exclude:
    - filtertype: age
      source: creation_date
      direction: older
      unit: days
      unit_count: ${DAYS:30}
"""


@pytest.fixture
def read(tmp_path):
    def invoke(text):
        (tmp_path / "a.yml").write_bytes(text.encode())
        return read_actions(tmp_path / "a.yml")

    return invoke


def test_variables_and_empty_values(read, monkeypatch):
    (action,) = read(FILE)
    assert action.options["ignore_empty_list"] is True and action.description == "Older than ${DAYS:30} days"
    assert [(one.exclude, one.values.get("unit_count")) for one in action.lists["filters"]] == [
        (False, None),
        (False, 30),
    ]

    monkeypatch.setenv("DAYS", "7")
    monkeypatch.setenv("QUIET", "no")
    (action,) = read(FILE)
    assert (action.options["ignore_empty_list"], action.lists["filters"][1].values["unit_count"]) == (
        False,
        7,
    )


def test_a_file_from_windows_is_the_same(read):
    assert read("\ufeff" + FILE.replace("\n", "\r\n")) == read(FILE)


@pytest.mark.parametrize(("ids", "order"), [([10, 2], [2, 10]), (["2_x", "10_x"], ["10_x", "2_x"])])
def test_actions_run_in_the_order_of_their_ids(read, ids, order):
    text = "actions:\n" + "".join(f"  {id}: {{action: open, filters: []}}\n" for id in ids)

    assert [action.id for action in read(text)] == order


def test_anchors_and_merges(read):
    text = "quiet: &q {ignore_empty_list: true, skip_flush: true}\nactions:\n  1:\n    action: close\n"
    (action,) = read(text + "    options: {skip_flush: false, <<: *q}\n    filters: []\n")

    assert (action.options["ignore_empty_list"], action.options["skip_flush"]) == (True, False)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("count: ${DAYS:30}", "count: {{ days }}", 17, "never filled in"),
        ("count: ${DAYS:30}", "count: {{ .Values.days | quote }}", 17, "never filled in"),
        ("count: ${DAYS:30}", "count: <%= @days %>", 17, "never filled in"),
        ("count: ${DAYS:30}", "count: ##DAYS##", 17, "never filled in"),
        ("logs-", '"{{ prefix }}-"', 11, "never filled in"),
        ("logs-", "{{ prefix }}-", 11, "never filled in"),
        ("logs-", "logs-${STAGE}", 11, "whole value"),
        ("    options:", "{% if quiet %}\n    options:", 5, "never filled in"),
        ("    options:", "      <% if quiet %>\n    options:", 5, "never filled in"),
        ("count: ${DAYS:30}", "count: ${DAYS}", 17, "DAYS is not set"),
        ("count: ${DAYS:30}", "count: ${DAYS:-30}", 13, "negative"),
        ("count: ${DAYS:30}", "count: 30d", 17, "whole number"),
        ("      kind", "\tkind", 10, "no tabs"),
        ("action: delete", "action:\xa0delete", 4, "no-break space"),
        ("logs-", "*", 11, "single quotes"),
        ("logs-", "'logs-('", 9, "missing )"),
        ("logs-", "!!python/object/apply:os.getcwd []", 11, "tag"),
        ("logs-", "logs-\x00", 11, "U+0000"),
        ("    filters:", "    filter:", 9, "Did you mean filters"),
        ("      exclude:", "      exclude: maybe", 12, "true or false"),
        ("      exclude:", "      value: other", 12, "twice"),
        ("creation_date", "name", 13, "timestring"),
        ("filtertype: age", "filtertype: state", 13, "not supported for indices"),
    ],
)
def test_a_broken_file_gets_its_line_and_cause(read, old, new, line, cause):
    with pytest.raises(UsageError) as raised:
        read(FILE.replace(old, new))

    assert f"line {line}:" in raised.value.message and cause in raised.value.message + raised.value.hint


def test_filters_that_slipped_out_of_their_action_are_refused(read):
    with pytest.raises(UsageError, match="filters"):
        read("actions:\n  1:\n    action: delete_indices\nfilters:\n- filtertype: none\n")


@pytest.mark.parametrize("filters", ["", "    filters:\n", "    filters: ${UNSET}\n"])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("delete_indices", ""),
        ("shrink", ""),
        ("close", ""),
        ("replicas", "count: 0"),
        ("restore", "repository: b"),
        ("reindex", "request_body: {source: {index: REINDEX_SELECTION}, dest: {index: b}}"),
    ],
)
def test_an_action_that_selects_needs_filters(read, kind, options, filters):
    with pytest.raises(UsageError, match="has no filters"):
        read(f"actions:\n  1:\n    action: {kind}\n    options: {{{options} }}\n{filters}")


@pytest.mark.parametrize(
    ("one", "cause"),
    [
        ("space, disk_space: 0", "disk_space is 0"),
        ("size, size_threshold: 0.0", "size_threshold is 0"),
        ("alias, aliases: [], exclude: true", "aliases is empty"),
        ("allocated, key: box, value: ''", "must be some text"),
    ],
)
def test_a_filter_on_which_curator_fails_does_not_select_everything(read, one, cause):
    with pytest.raises(UsageError, match=cause):
        read(f"actions:\n  1:\n    action: delete_indices\n    filters:\n    - {{filtertype: {one}}}\n")


def bomb(form):
    return "l0: &l0 {a: b}\n" + "".join(
        f"l{n}: &l{n} {form % ', '.join([f'*l{n - 1}'] * 9)}\n" for n in range(1, 12)
    )


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (bomb("[%s]"), "100,000 values"),
        (bomb("{<<: [%s]}"), "100,000 values"),
        ("a: &a [*a]", "40 levels"),
        ("a: &a {<<: *a}", "40 levels"),
        ("[" * 100_000, "40 levels"),
        ("- " * 5000 + "a", "40 levels"),
        (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 100}]", "1 MB"),
        ("#" * 1_100_000, "1 MB"),
    ],
    ids=range(8),
)
def test_limits(read, text, limit):
    with pytest.raises(UsageError, match=limit):
        read(text)


def test_a_secret_is_no_name(read, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "from-the-environment")

    with pytest.raises(UsageError, match="API_TOKEN, which looks like a secret"):
        read("actions:\n  1:\n    action: create_index\n    options:\n      name: ${API_TOKEN}\n")


def test_a_remote_login_is_sealed(read, monkeypatch):
    monkeypatch.setenv("PW", "from-the-environment")
    remote = "        source:\n          index: a\n          remote:\n            password: ${PW}\n"
    text = (
        "actions:\n  1:\n    action: reindex\n    options:\n      request_body:\n        dest: {index: b}\n"
    )

    body = read(text + remote)[0].options["request_body"]

    assert "from-the" not in to_json(body)
    assert unseal(body)["source"]["remote"]["password"] == "from-the-environment"


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("logs-%Y.%m.%d-%j", "logs-2024.03.31-091"),
        ("<logs-{now/d}>", "logs-2024.03.31"),
        ("<logs-{now/M-1M{yyyy.MM}}-1>", "logs-2024.02-1"),
        ("<logs-{now-1M}>", "logs-2024.02.29"),
        ("<logs-{now/w}>", "logs-2024.03.25"),
        ("<logs-{now/d{yyyy.MM.dd|+12:00}}>", "logs-2024.04.01"),
    ],
)
def test_dates_in_new_names(template, name):
    assert dated_name(template, datetime(2024, 3, 31, 15, tzinfo=UTC)) == name
