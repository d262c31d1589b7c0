"""What a cluster is told once and keeps: templates, pipelines, policies and persistent settings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from eskit.base.errors import EskitError, NotAvailable, Unreachable
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.ilm import read_ilm_policies
from eskit.cluster.model.ism import without_webhooks
from eskit.cluster.model.pipelines import pipeline_bodies
from eskit.cluster.model.settings import flatten
from eskit.cluster.model.snapshot_policies import plugin_listing
from eskit.cluster.model.template_bodies import TEMPLATE_PATHS, read_template_bodies, without_dates
from eskit.cluster.readers.reader import NotCollected, Reader, parser, parsing
from eskit.cluster.transport.replies import TimedOut

# The history, the folder's manifest and the JSON output hold these words.
SETTING = "setting"
SLM_POLICY, ILM_POLICY = "snapshot policy", "lifecycle policy"
SM_POLICY, ISM_POLICY = "snapshot management policy", "ISM policy"
PIPELINE, SEARCH_PIPELINE = "pipeline", "search pipeline"
COMPONENT, INDEX_TEMPLATE, LEGACY_TEMPLATE = "component template", "index template", "legacy template"

Key = tuple[str, str]  # a kind and a name
_PLUGINS_OWN = {
    "policy_id",
    "name",
    "schema_version",
    "last_updated_time",
    "enabled_time",
    "schedule",
    "user",
}
# Older servers and Elastic Cloud install these, and do not mark them as managed.
_UNMARKED = {
    PIPELINE: ("xpack_monitoring_6", "xpack_monitoring_7"),
    SLM_POLICY: ("cloud-snapshot-policy",),
    ILM_POLICY: (
        "ilm-history-ilm-policy",
        "slm-history-ilm-policy",
        "watch-history-ilm-policy",
        "ml-size-based-ilm-policy",
        "kibana-event-log-policy",
        "kibana-reporting",
    ),
}


@dataclass(frozen=True)
class Kind:
    folder: str  # in an export
    path: str | None  # where one is put, if eskit writes this kind
    read: Callable[[Reader], dict[str, Any]]  # by name, each as the body of its PUT
    product: str | None = None  # the only one that has it


@dataclass(frozen=True)
class Definitions:
    bodies: dict[Key, Any]  # a setting's is its value
    unread: dict[str, EskitError] = field(default_factory=dict)  # by kind
    unavailable: list[str] = field(default_factory=list)  # the kinds that the server cannot hold


def _settings(reader: Reader) -> dict[str, Any]:
    return flatten(reader.get("cluster_settings")["persistent"])


def _templates(kind: str, reader: Reader) -> dict[str, Any]:
    bodies = read_template_bodies(reader, kind).items()
    return {name: body.whole if body.settings else body.rest for name, body in bodies}


def _pipelines(source: str, reader: Reader) -> dict[str, Any]:
    return {name: without_dates(body) for name, body in pipeline_bodies(reader, source).items()}


def _ilm(reader: Reader) -> dict[str, Any]:
    return {name: {"policy": dict(entry["policy"])} for name, entry in read_ilm_policies(reader).items()}


def _slm(reader: Reader) -> dict[str, Any]:
    return {name: dict(entry["policy"]) for name, entry in reader.get("slm_policies").items()}


def _ism(reader: Reader) -> dict[str, Any]:
    found = {}
    for entry in plugin_listing(reader, "ism_policies"):
        policy = _without_plugins_own(entry["policy"])
        if policy.get("ism_template"):
            policy["ism_template"] = [_without_plugins_own(one) for one in policy["ism_template"]]
        found[entry["_id"]] = {"policy": without_webhooks(policy)}
    return found


def _sm(reader: Reader) -> dict[str, Any]:
    policies = [entry["sm_policy"] for entry in plugin_listing(reader, "sm_policies")]
    return {policy["name"]: _without_plugins_own(policy) for policy in policies}


def _without_plugins_own(body: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in body.items() if key not in _PLUGINS_OWN}


# A definition can name only those of its own kind, or of a kind above it.
KINDS = {
    SETTING: Kind("settings", "/_cluster/settings", _settings),
    SLM_POLICY: Kind("snapshot_policies", "/_slm/policy/{}", _slm, "Elasticsearch"),
    ILM_POLICY: Kind("lifecycle_policies", "/_ilm/policy/{}", _ilm, "Elasticsearch"),
    SM_POLICY: Kind("snapshot_management_policies", None, _sm, "OpenSearch"),
    ISM_POLICY: Kind("ism_policies", None, _ism, "OpenSearch"),
    PIPELINE: Kind("pipelines", "/_ingest/pipeline/{}", partial(_pipelines, "pipelines")),
    SEARCH_PIPELINE: Kind(
        "search_pipelines", "/_search/pipeline/{}", partial(_pipelines, "search_pipelines"), "OpenSearch"
    ),
    COMPONENT: Kind("component_templates", TEMPLATE_PATHS["component"], partial(_templates, "component")),
    INDEX_TEMPLATE: Kind("index_templates", TEMPLATE_PATHS["index"], partial(_templates, "index")),
    LEGACY_TEMPLATE: Kind("legacy_templates", TEMPLATE_PATHS["legacy"], partial(_templates, "legacy")),
}


def plural(kind: str) -> str:
    return kind.replace("policy", "policie") + "s"


def read_kind(reader: Reader, kind: str) -> dict[str, Any]:
    with parsing(reader, plural(kind)):
        return KINDS[kind].read(reader)


@parser
def read_definitions(reader: Reader) -> Definitions:
    """All of them, built in or not. It fails if the connection does, or if no kind can be read."""
    product = None if reader.error_of(("info",)) else read_identity(reader).product
    found = Definitions({})
    for kind, about in KINDS.items():
        if product and about.product not in (None, product):
            found.unavailable.append(kind)
            continue
        try:
            found.bodies.update({(kind, name): body for name, body in read_kind(reader, kind).items()})
        except EskitError as error:
            if isinstance(error, Unreachable) and not isinstance(error, TimedOut):
                raise
            if isinstance(error, NotAvailable) and not isinstance(error, NotCollected):
                found.unavailable.append(kind)
            else:
                found.unread[kind] = error
    if found.unread and len(found.unread) + len(found.unavailable) == len(KINDS):
        raise next(iter(found.unread.values()))
    return found


def is_built_in(key: Key, body: Any) -> bool:
    """Whether the server, Kibana or Fleet installed it, as far as its name and its marks tell."""
    kind, name = key
    if kind == SETTING:
        return name.startswith("archived.")  # left by an upgrade; no request can set one
    meta = (body["policy"] if kind == ILM_POLICY else body).get("_meta")
    managed = isinstance(meta, dict) and meta.get("managed") in (True, "true")
    return managed or name.startswith(".") or name in _UNMARKED.get(kind, ())
