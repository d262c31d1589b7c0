import re

import pytest

from eskit.base.errors import UsageError
from eskit.commands.shared.definitions.differences import differences
from eskit.commands.shared.definitions.folder import read_wanted
from eskit.commands.shared.definitions.masks import has_mask, with_real_values

GOOD = 'PUT _ingest/pipeline/a\n{"processors": []}\n'


def phases(**given):
    return {"policy": {"phases": given}}


def settings(**given):
    return {"template": {"settings": given}}


def setting_field(field, value):
    return {"set": {"field": field, "value": value}}


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.es"):
        (tmp_path / name).write_bytes(text.encode())
        return {key: one.body for key, one in read_wanted([str(tmp_path / name)]).given.items()}

    return read


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        (
            "lifecycle policy",
            phases(
                hot={"actions": {"rollover": {"max_size": "1.5GB", "max_docs": "5"}}}, cold={"min_age": "48h"}
            ),
            phases(
                hot={"min_age": "0ms", "actions": {"rollover": {"max_size": "1536mb", "max_docs": 5}}},
                cold={"min_age": "2d", "actions": {}},
            ),
        ),
        (
            "lifecycle policy",
            phases(delete={"min_age": "0d", "actions": {"delete": {}}}),
            phases(delete={"min_age": "0ms", "actions": {"delete": {"delete_searchable_snapshot": True}}}),
        ),
        (
            "lifecycle policy",
            phases(warm={"actions": {"allocate": {"number_of_replicas": 0}}}),
            phases(warm={"actions": {"allocate": {"number_of_replicas": 0, "include": {}, "require": {}}}}),
        ),
        ("snapshot policy", {"repository": "r"}, {"repository": "r", "retention": {}}),
        ("component template", settings(hidden=True), settings(index={"hidden": "true"})),
        ("setting", ["a", "b"], "a,b"),
    ],
)
def test_two_spellings_are_no_difference(kind, one, other):
    assert differences(kind, "x", one, other) == []


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        ("lifecycle policy", phases(delete={"actions": {"delete": {}}}), phases(delete={"actions": {}})),
        ("lifecycle policy", phases(delete={"min_age": "30d"}), phases(delete={"min_age": "30h"})),
        ("index template", {"data_stream": {"hidden": False}}, {}),
        ("component template", settings(stopwords=[]), settings()),
        ("component template", settings(synonyms=["a,b", "c"]), settings(synonyms=["a", "b,c"])),
        ("mapping", {"properties": {"a": {"type": "object"}}}, {}),
        ("pipeline", {"processors": [setting_field("a", 1)]}, {"processors": [setting_field("a", "1")]}),
        ("pipeline", {"processors": [setting_field("a", 1)]}, {"processors": [setting_field("a", True)]}),
    ],
)
def test_what_changes_the_meaning_is_a_difference(kind, one, other):
    assert len(differences(kind, "x", one, other)) == 1


def test_a_processor_put_in_at_the_top_is_one_difference():
    old = [setting_field(name, 1) for name in "abc"]

    rows = differences("pipeline", "x", {"processors": old}, {"processors": [{"drop": {}}, *old]})

    assert [(row.field, row.change) for row in rows] == [("processors[0]", "added")]


def test_a_secret_follows_its_own_processor_and_no_other():
    real = {"processors": [setting_field("a.password", "one"), setting_field("b.password", "two")]}
    moved = {"processors": [setting_field("b.password", "***"), setting_field("c.password", "***")]}

    filled = with_real_values("pipeline", "x", moved, real)

    assert [one["set"]["value"] for one in filled["processors"]] == ["two", "***"]
    assert has_mask("pipeline", "x", filled)


def test_a_console_file_is_read_as_people_save_it(read):
    text = (
        "\ufeff# first\r\n// GET _cat/indices\r\n"
        + 'put /_ingest/pipeline/a%20b?pretty&timeout=1m\r\n{"description": """say "hi"\r\nPUT x"""}\r\n'
        + 'POST http://localhost:9200/_template/t/?order=4 /* why */\r\n{"index_patterns": "t*"}\r\n'
        + 'PUT _cluster/settings {"persistent": {"a": {"b": 1}, "c": null}, "transient": {}}'
    )

    assert read(text) == {
        ("pipeline", "a b"): {"description": 'say "hi"\nPUT x'},
        ("legacy template", "t"): {"index_patterns": ["t*"], "order": 4},
        ("setting", "a.b"): "1",
        ("setting", "c"): None,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("DELETE logs-*\n" + GOOD, "line 3: DELETE logs-* is not a request"),
        ("GET _ingest/pipeline/a", "line 3: GET _ingest/pipeline/a is not"),
        ("PUT orders\n{}", "line 3: PUT orders is not"),
        ("PUT _ingest/pipeline/b/_simulate\n{}", "line 3: PUT _ingest/pipeline/b/_simulate is not"),
        ("POST _index_template/_simulate\n{}", "line 3: POST _index_template/_simulate is not"),
        ("PUT _index_template/b\n" + GOOD, "line 3: PUT _index_template/b has no body"),
        ("DELETE logs " + GOOD, "line 3: it has two requests"),
        ("PUT _index_template/${name}\n{}", "line 3: PUT _index_template/${name} has a variable"),
        ("PUT _ingest/pipeline/b?if_version=2\n{}", "line 3: eskit cannot honour ?if_version"),
        ('PUT _cluster/settings\n{"transient": {"a": 1}}', "line 3: only persistent settings"),
        ('PUT _cluster/settings\n{"persistent": {"*": null}}', "line 3: * is a pattern"),
        ('PUT _ilm/policy/b\n{"phases": {}}', "line 3: the body does not have the form"),
        ('PUT _component_template/b\n{"template": 5}', "line 3: the body does not have the form"),
        ('{"processors": []}', "line 3: this body has no request line"),
        ('PUT _ingest/pipeline/a\n{"version": 2}', "pipeline a is given twice"),
    ],
)
def test_anything_else_is_refused_by_its_line(read, text, cause):
    with pytest.raises(UsageError, match=re.escape(cause)):
        read(GOOD + text)


def test_a_body_alone_takes_its_kind_from_its_form_and_its_name_from_its_file(read):
    assert list(read('{"processors": []}', "zeek.dns")) == [("pipeline", "zeek.dns")]
    assert list(read('{"index_patterns": "a", "order": 1}', "a.json")) == [("legacy template", "a")]
    with pytest.raises(UsageError, match="does not show what kind"):
        read('{"index_patterns": "a"}')
