"""Definitions in a file as people save it: requests from Kibana's console, or a body alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote

from eskit.base.errors import UsageError
from eskit.base.json_files import Document, read_requests
from eskit.base.secrets import mask_text
from eskit.base.text import one_line
from eskit.cluster.model import definitions as kinds
from eskit.cluster.model.definitions import KINDS, SETTING, Key
from eskit.cluster.model.settings import flatten
from eskit.cluster.readers.reader import ODD_DATA
from eskit.commands.shared.definitions.forms import TEMPLATES, comparable, writable

_SERVER = re.compile(r"\Ahttps?://[^/]*")  # the console passes over it too
# These shape the reply or the wait, and not the definition.
_HARMLESS_QUERY = {
    *("pretty", "human", "error_trace", "filter_path", "format", "flat_settings"),
    *("timeout", "master_timeout", "cluster_manager_timeout", "cause"),
}
_ONLY_DEFINITIONS = (
    "Remove it. A file may only PUT templates, pipelines, ILM and SLM policies, and persistent settings."
)


@dataclass(frozen=True)
class Given:
    key: Key
    body: Any
    where: str  # the file and the line
    only_new: bool = False  # its request has create=true
    is_named_by_file: bool = False


def read_file(file: Path, name: str, kind: str | None = None) -> Iterator[Given]:
    """`name`, and `kind` if it is known, are those of a body that has no request line."""
    documents = read_requests(file)
    if not documents:
        raise UsageError(
            f"{file} holds no definition.", "Paste the request and its body, or remove the file."
        )
    for document in documents:
        where = f"{file}, line {document.line:,}"
        if not document.method and len(documents) > 1:
            hint = "Put one above it, such as PUT _index_template/NAME."
            raise UsageError(f"{where}: this body has no request line.", hint)
        try:
            if document.method:
                yield from _of_request(document, where)
            else:
                key = (kind or _kind_by_shape(document.body, where), name)
                yield from _given(Given(key, document.body, where, is_named_by_file=not kind))
        except ODD_DATA:
            hint = "Compare it with the body that the server's documentation gives for this request."
            raise UsageError(f"{where}: the body does not have the form of a definition.", hint) from None


def _of_request(document: Document, where: str) -> Iterator[Given]:
    path, _, query = _SERVER.sub("", document.path or "").partition("?")
    request = one_line(mask_text(f"{document.method} {path}"), 100)
    key = _key_of(path)
    methods = ("PUT", "POST") if key and key[0] in TEMPLATES else ("PUT",)
    if key is None or document.method not in methods:
        raise UsageError(f"{where}: {request} is not a request that eskit applies.", _ONLY_DEFINITIONS)
    if "${" in path:
        raise UsageError(f"{where}: {request} has a variable of the console.", "Put its value in its place.")
    if document.body is None:
        raise UsageError(f"{where}: {request} has no body.", "Paste the body below it.")
    body, only_new = document.body, False
    for option, value in parse_qsl(query, keep_blank_values=True):
        if option == "create" and key[0] in TEMPLATES:
            only_new = value != "false"
        elif option == "order" and key[0] == kinds.LEGACY_TEMPLATE:
            body = {"order": int(value)} | body
        elif option not in _HARMLESS_QUERY and (option, value) != ("include_type_name", "false"):
            raise UsageError(f"{where}: eskit cannot honour ?{one_line(option, 40)}.", "Remove it.")
    yield from _given(Given(key, body, where, only_new))


def _key_of(path: str) -> Key | None:
    path = "/" + path.strip("/")
    if path == KINDS[SETTING].path:
        return SETTING, ""
    folder, _, name = path.rpartition("/")
    for kind, about in KINDS.items():
        is_another_api = name in ("_simulate", "_simulate_index")
        if about.path == f"{folder}/{{}}" and not is_another_api:
            return kind, unquote(name)
    return None


def _kind_by_shape(body: dict[str, Any], where: str) -> str:
    keys = body.keys()
    if "processors" in keys:
        return kinds.PIPELINE
    if keys & {"request_processors", "response_processors", "phase_results_processors"}:
        return kinds.SEARCH_PIPELINE
    if "policy" in keys and body["policy"].keys() & {"phases", "states"}:
        return kinds.ILM_POLICY if "phases" in body["policy"] else kinds.ISM_POLICY
    if keys >= {"schedule", "repository"}:
        return kinds.SLM_POLICY
    if keys & {"persistent", "transient"}:
        return SETTING
    if "index_patterns" in keys and keys & {"template", "composed_of", "data_stream", "priority"}:
        return kinds.INDEX_TEMPLATE
    if "index_patterns" in keys and keys & {"settings", "mappings", "aliases", "order"}:
        return kinds.LEGACY_TEMPLATE
    if isinstance(body.get("template"), dict):
        return kinds.COMPONENT
    hint = "Put its request line above it, such as PUT _index_template/NAME."
    raise UsageError(f"{where}: the body does not show what kind of definition it is.", hint)


def _given(one: Given) -> Iterator[Given]:
    kind, where = one.key[0], one.where
    if not isinstance(one.body, dict):
        raise TypeError("not an object")
    if kind != SETTING:
        comparable(kind, one.body)  # so that an odd body fails here, where its line is known
        yield Given(one.key, writable(kind, one.body), where, one.only_new, one.is_named_by_file)
        return
    for layer, values in one.body.items():
        if values and layer != "persistent":
            hint = "Put them under persistent, or use `eskit cluster set --layer transient`."
            raise UsageError(f"{where}: only persistent settings are applied, and not '{layer}' ones.", hint)
    for name, value in flatten(one.body.get("persistent") or {}).items():
        if "*" in name:
            raise UsageError(f"{where}: {name} is a pattern.", "Name each setting.")
        comparable(SETTING, value)
        yield Given((SETTING, name), writable(SETTING, value), where)
