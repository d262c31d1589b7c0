"""Definitions to put on a server, and files that hold them."""

import json

from tests.support.engine.wipe import escape

RATE = "indices.recovery.max_bytes_per_sec"
SECRET = "hunter2-hunter2"
INNER = {
    "settings": {"number_of_shards": 1, "index": {"sort.field": ["at"], "hidden": False}},
    "mappings": {"dynamic": False, "properties": {"at": {"type": "date"}, "token": {"type": "keyword"}}},
    "aliases": {"mine": {"routing": "7", "filter": {"term": {"owner": "ann"}}}, "all": {}},
}
EVERY_KIND = {
    "/_cluster/settings": {"persistent": {RATE: "41mb", "cluster": {"max_shards_per_node": 999}}},
    "/_ingest/pipeline/clean": {"description": "Größe", "processors": []},
    "/_component_template/base": {"template": INNER, "version": 3},
    "/_index_template/app": {"index_patterns": "app-*", "composed_of": ["base"], "priority": 5},
    "/_template/old": {"index_patterns": ["old-*"], **INNER},
}


def put_all(live, definitions=EVERY_KIND):
    for path, body in definitions.items():
        live.request("PUT", path, body)


def put_pipeline(live, name, **body):
    live.request("PUT", f"/_ingest/pipeline/{escape(name)}", {"processors": [], **body})


def put_built_in(request, live, name, **body):
    """A wipe spares such a pipeline, so it is deleted when the test ends."""
    put_pipeline(live, name, **body)
    request.addfinalizer(lambda: live.status("DELETE", f"/_ingest/pipeline/{name}"))


def as_the_server_has_them(live):
    found = {
        path: live.request("GET", path, expect=(200, 404)) for path in ("/_template", "/_ingest/pipeline")
    }
    for kind in ("index_template", "component_template"):
        found[kind] = {one["name"]: one[kind] for one in live.get(f"/_{kind}")[f"{kind}s"]}
    return found | live.get("/_cluster/settings")


def console_file(path, definitions):
    path.write_text(
        "".join(f"PUT {to}\n{json.dumps(body, indent=2)}\n\n" for to, body in definitions.items())
    )
    return str(path)


def contents_of(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()
    }


def edit(path, change):
    body = json.loads(path.read_text())
    change(body)
    path.write_text(json.dumps(body))
