"""Emptying a cluster between tests."""

from urllib.parse import quote

from tests.support.engine import accounts


def escape(name):
    return quote(name, safe="")


def wipe(server, has_account_api):
    _reset_settings(server)
    server.status("DELETE", "/_search/scroll/_all")
    if server.is_opensearch:
        server.status("DELETE", "/_search/point_in_time/_all")
    # Snapshots go before indices, and repositories after: either is held by a job in progress.
    repos = [escape(name) for name in server.get("/_snapshot")]
    for repo in repos:
        server.status("DELETE", f"/_snapshot/{repo}/*")
    server.status("DELETE", "/_data_stream/*" + ("" if server.is_opensearch else "?expand_wildcards=all"))
    _delete_indices(server)
    for repo in repos:
        server.status("DELETE", f"/_snapshot/{repo}")
    _delete_definitions(server)
    if server.username and has_account_api:
        _delete_accounts(server)
    _delete_indices(server)  # a job that lost its index has since put its result in `.tasks`
    left = [name for name in _indices(server) if not name.startswith(".")] + list(server.get("/_snapshot"))
    assert not left, f"could not wipe {left}"


def _indices(server):
    return [name for name in server.index_names() if not (server.username and name.startswith(".security"))]


def _delete_indices(server):
    names = _indices(server)
    # One system index can spoil a batch, and the request line is limited to 4 KB.
    batches = [[name] for name in names if name.startswith(".")]
    plain = [name for name in names if not name.startswith(".")]
    for batch in batches + [plain[start : start + 15] for start in range(0, len(plain), 15)]:
        server.status("DELETE", f"/{','.join(map(escape, batch))}?ignore_unavailable=true")


def _reset_settings(server):
    # Under a block, the server accepts only a request that does nothing but lift it.
    settings = server.get("/_cluster/settings?flat_settings=true")
    for scope, values in settings.items():
        for key in values:
            if key.startswith("cluster.blocks."):
                server.status("PUT", "/_cluster/settings", {scope: {key: None}})
    if any(settings.values()):
        server.request("PUT", "/_cluster/settings", {scope: {"*": None} for scope in settings})
    for name in server.get("/_cluster/state/blocks")["blocks"].get("indices", {}):
        for block in ("metadata", "read_only", "read_only_allow_delete"):
            server.status("PUT", f"/{escape(name)}/_settings", {f"index.blocks.{block}": False})


def _delete_definitions(server):
    for kind in ("index_template", "component_template"):
        _delete_own(server, f"/_{kind}", {t["name"]: t[kind] for t in server.get(f"/_{kind}")[f"{kind}s"]})
    for path in ("/_template", "/_ingest/pipeline"):
        _delete_own(server, path, server.request("GET", path, expect=(200, 404)))
    for path in ("/_slm/policy", "/_ilm/policy"):
        policies = server.request("GET", path, expect=(200, 400, 404, 405))
        if "error" not in policies:  # or this build has no lifecycle management
            _delete_own(server, path, {name: found["policy"] for name, found in policies.items()})


def _delete_own(server, path, definitions):
    for name, definition in definitions.items():
        # Elasticsearch would only put its built-in ones back.
        if not name.startswith(".") and not definition.get("_meta", {}).get("managed"):
            server.status("DELETE", f"{path}/{escape(name)}")


def _delete_accounts(server):
    for kind in ("user", "role"):
        for name, found in server.get(f"/_security/{kind}").items():
            if name not in accounts.USERS and not found["metadata"].get("_reserved"):
                server.request("DELETE", f"/_security/{kind}/{escape(name)}")
    # No API deletes a key: a withdrawn one stays listed.
    keys = server.request("GET", "/_security/api_key", expect=(200, 404)).get("api_keys", [])
    if ids := [key["id"] for key in keys if not key["invalidated"]]:
        server.request("DELETE", "/_security/api_key", {"ids": ids})
