from tests.support.invocations import Invocation

INVOCATION = Invocation("{orders}")


def test_fields_behind_an_alias_with_their_conflicts(cli, live, hosts):
    for name, code, size in (("old", "long", "integer"), ("new", "keyword", "long")):
        fields = {"code": {"type": code}, "box": {"properties": {"size": {"type": size}}}}
        live.request("PUT", f"/{name}", {"mappings": {"properties": fields}, "aliases": {"shop": {}}})

    rows = cli("index", "fields", "shop", "--json").json

    assert [(row["field"], row["types"], row["conflict"]) for row in rows] == [
        ("box", {"object": ["new", "old"]}, False),
        ("box.size", {"integer": ["old"], "long": ["new"]}, False),
        ("code", {"long": ["old"], "keyword": ["new"]}, True),
    ]
    assert cli("index", "fields", "old,new", "--conflicts", "--json").json == rows[2:]
    assert "No field conflicts" in cli("index", "fields", "old", "--conflicts").err
    assert cli("index", "fields", "missing").code == 1


def test_the_demo_host_has_a_conflict(cli):
    (row,) = cli("index", "fields", "filebeat-*", "--conflicts", "--host", "demo", "--json").json

    assert row["field"] == "status" and len(row["types"]["text"]) == 3
