"""The plan of a reindex shows what the mapping loses, and moves every alias that is named."""

import json

import pytest

from eskit.agent.tools.toolbox import Person, Toolbox, ToolCall
from eskit.changes.gate import Decision
from eskit.commands.shared.copies.mapping_diff import compare_mappings
from eskit.commands.shared.copies.mapping_file import read_mapping_file
from eskit.config.loading import load_config

pytestmark = pytest.mark.needs("reindex")
KEYWORD = {"type": "keyword"}
MAPPING = {
    "dynamic": False,
    "_meta": {"wiki": "https://wiki.example/page?id=42"},
    "dynamic_templates": [{"strings": {"match_mapping_type": "string", "mapping": KEYWORD}}],
    "runtime": {"day": KEYWORD},
    "properties": {
        "price": {"type": "long"},
        "status": KEYWORD,
        "title": {"type": "text", "fields": {"raw": KEYWORD}},
        "user": {"properties": {"id": KEYWORD}},
    },
}
REINDEX = ("index", "reindex", "old", "new")


@pytest.fixture
def old(live, hosts):
    aliases = {"read": {"filter": {"term": {"status": "A-1"}}}, "write": {"is_write_index": True}}
    live.request(
        "PUT", "/old", {"mappings": MAPPING, "aliases": aliases, "settings": {"number_of_replicas": 0}}
    )
    live.request("PUT", "/old/_doc/1?refresh=true", {"status": "A-1", "price": 3})
    return live


def aliases_of(live, index):
    return live.get(f"/{index}/_alias")[index]["aliases"]


def test_definitions_that_the_file_leaves_out_are_a_loss(cli, old, tmp_path):
    file = tmp_path / "m.console"
    file.write_text(
        'PUT /new // a paste\n{"mappings": {"properties": {"price": {"type": "double"}, "title": {"type": "text"}}}}'
    )

    proposal = cli(*REINDEX, "--mapping", file, "--dry-run", "--json").json
    text = cli(*REINDEX, "--mapping", file, "--dry-run").out

    lost = ["_meta wiki", "dynamic template strings", "field status", "field user.id"]
    lost += ["mapping option dynamic", "runtime field day", "sub-field title.raw"]
    *removed, changed = proposal["plan"]["diff"]
    assert [f"{one['kind']} {one['name']}" for one in removed] == lost
    assert (changed["name"], changed["before"], changed["after"]) == (
        "price",
        {"type": "long"},
        {"type": "double"},
    )
    assert proposal["risk"] == "destructive" and ", ".join(lost) in proposal["plan"]["steps"][0]["loses"]
    assert "- field status: type=keyword" in text and "~ field price: type=long -> type=double" in text
    assert "id=42" not in text + json.dumps(proposal)


def test_a_file_that_names_everything_loses_nothing(cli, old, tmp_path, isolated):
    file = tmp_path / "m.json"
    fields = MAPPING["properties"] | {"price": {"type": "double"}, "user.id": KEYWORD}
    del fields["user"]
    file.write_text(json.dumps(MAPPING | {"properties": fields}))

    proposal = cli(*REINDEX, "--mapping", file, "--dry-run", "--json").json

    assert proposal["risk"] == "modifying" and [one["name"] for one in proposal["plan"]["diff"]] == ["price"]
    assert cli(*REINDEX, "--mapping", file, "--yes").code == 0
    assert old.get("/new/_mapping")["new"]["mappings"]["_meta"] == MAPPING["_meta"]
    assert "id=42" not in next(isolated.rglob("history/*.jsonl")).read_text()


def test_a_template_can_keep_a_definition_or_change_it_unasked():
    before = {"properties": {"kept": KEYWORD, "bent": KEYWORD, "parts": {"type": "nested"}}}
    template = {"properties": {"kept": KEYWORD, "bent": {"type": "text"}}}

    _, lost = compare_mappings(before, {"properties": {"parts.id": KEYWORD}}, [template])

    assert [(one.name, one.change) for one in lost] == [("parts", "removed"), ("bent", "changed")]


def test_a_repeated_swap_moves_every_alias_in_one_request_and_back(cli, old, proxy):
    before = aliases_of(old, "old")

    assert (
        cli(*REINDEX, "--swap-alias", "read", "--swap-alias=write", "--swap-alias", "read", "--yes").code == 0
    )

    assert (aliases_of(old, "old"), aliases_of(old, "new")) == ({}, before)
    assert [write.path for write in proxy.writes].count("/_aliases") == 1
    assert cli("undo", "--yes").code == 0 and aliases_of(old, "old") == before


@pytest.mark.parametrize(
    "given, moved", [("read", ["read"]), (["read", "write"], ["read", "write"]), ("", [])]
)
def test_a_model_names_one_alias_or_several_and_gets_the_diff(old, hosts, given, moved):
    hosts('[ai]\nallow = ["index reindex"]')
    box = Toolbox(load_config(None), Person(lambda proposal: Decision(True)))
    arguments = {"source": "old", "dest": "new", "swap_alias": given, "setting": ["number_of_shards=2"]}

    result = json.loads(box.call(ToolCall("1", "index_reindex", arguments)).content)

    assert sorted(aliases_of(old, "new")) == moved
    assert [(one["name"], one["before"], one["after"]) for one in result["diff"]] == [
        ("index.number_of_shards", "1", "2")
    ]


@pytest.mark.parametrize(
    "path, said", [("/old", "aliases read, write"), ("/_index_template/x", "aliases all; index_patterns")]
)
def test_a_paste_of_an_index_or_a_template_gives_its_mapping(cli, old, tmp_path, path, said):
    template = {"index_patterns": ["x-*"], "template": {"mappings": MAPPING, "aliases": {"all": {}}}}
    old.request("PUT", "/_index_template/x", template)
    file = tmp_path / "m.json"
    file.write_text(json.dumps(old.get(path)))

    result = cli(*REINDEX, "--mapping", file, "--yes")

    assert result.code == 0 and f"Not taken from the file: {said}." in " ".join(result.err.split())
    assert old.get("/new/_mapping")["new"] == old.get("/old/_mapping")["old"] and aliases_of(old, "new") == {}


@pytest.mark.parametrize(
    "content, said",
    [
        ({"index_templates": [{}, {}]}, "lists 2 templates"),
        ({"index_templates": [{"index_template": {"composed_of": ["a"]}}]}, "made of components"),
        ({"mappings": MAPPING, "properties": {"a": KEYWORD}}, "has properties beside"),
    ],
)
def test_a_paste_whose_meaning_is_not_plain_is_refused(cli, old, tmp_path, content, said):
    (tmp_path / "m.json").write_text(json.dumps(content))

    result = cli(*REINDEX, "--mapping", tmp_path / "m.json", "--yes")

    assert result.code == 2 and said in " ".join(result.err.split())


def test_a_mapping_under_the_type_doc_is_read_without_it(tmp_path):
    (tmp_path / "old.json").write_text(json.dumps({"mappings": {"_doc": MAPPING}}))

    assert read_mapping_file(tmp_path / "old.json", "old").mapping == MAPPING
