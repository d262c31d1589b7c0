"""Which definitions name which, and the order that follows from it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any

from eskit.base.errors import NotAvailable, Refused
from eskit.base.text import matcher, some
from eskit.cluster.model.definitions import (
    COMPONENT,
    ILM_POLICY,
    INDEX_TEMPLATE,
    KINDS,
    PIPELINE,
    SEARCH_PIPELINE,
    SLM_POLICY,
    Definitions,
    Key,
    plural,
)
from eskit.cluster.model.indices import read_streams
from eskit.cluster.model.pipelines import INGEST_KEYS, SEARCH_KEY
from eskit.cluster.model.settings import Settings, read_index_settings
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.definitions.console import Given
from eskit.commands.shared.definitions.forms import TEMPLATES, inner_of

Bodies = dict[Key, Any]
NAMED_BY = {
    SLM_POLICY: (ILM_POLICY,),
    ILM_POLICY: TEMPLATES,
    PIPELINE: TEMPLATES,
    SEARCH_PIPELINE: TEMPLATES,
    COMPONENT: (INDEX_TEMPLATE,),
}
_NAMED_BY_SETTING = dict.fromkeys(INGEST_KEYS, PIPELINE) | {
    SEARCH_KEY: SEARCH_PIPELINE,
    "index.lifecycle.name": ILM_POLICY,
}


def needs(kind: str, body: Any) -> list[Key]:
    """The definitions that this one names, less those that it says may be missing."""
    if kind in TEMPLATES:
        may_lack = _listed(body.get("ignore_missing_component_templates"))
        parts = [(COMPONENT, name) for name in _listed(body.get("composed_of")) if name not in may_lack]
        return [*parts, *_named_in(inner_of(kind, body).get("settings") or {})]
    if kind == PIPELINE:
        calls = [one for one in _options_of("pipeline", body) if not one.get("ignore_missing_pipeline")]
        return [(PIPELINE, str(one["name"])) for one in calls if "{{" not in str(one.get("name", "{{"))]
    if kind == ILM_POLICY:
        return [(SLM_POLICY, str(one.get("policy"))) for one in _options_of("wait_for_snapshot", body)]
    return []


def _listed(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item]


def _named_in(settings: Settings) -> list[Key]:
    named = [(kind, name) for key, kind in _NAMED_BY_SETTING.items() for name in _listed(settings.get(key))]
    return [key for key in named if key[1] != "_none"]


def _options_of(action: str, value: Any) -> Iterator[dict[str, Any]]:
    """At any depth, as under `on_failure` or `foreach`."""
    if isinstance(value, dict):
        if isinstance(value.get(action), dict):
            yield value[action]
        value = [item for key, item in value.items() if key != "_meta"]
    if isinstance(value, list):
        for item in value:
            yield from _options_of(action, item)


def in_order(keys: Iterable[Key], bodies: Bodies) -> list[Key]:
    """Each after those that it names."""
    ordered = sorted(keys)
    chosen = set(ordered)
    graph = {key: [one for one in needs(key[0], bodies[key]) if one in chosen] for key in ordered}
    with suppress(CycleError):  # pipelines may call each other under conditions, and then no order is better
        ordered = list(TopologicalSorter(graph).static_order())
    return sorted(ordered, key=lambda key: list(KINDS).index(key[0]))


def missing_notes(changed: list[Given], after: Bodies, present: Definitions) -> list[str]:
    """What the server would refuse for lack of another definition is refused here. It takes the others."""
    notes = []
    for given in changed:
        what, named = " ".join(given.key), needs(given.key[0], after[given.key])
        missing = [one for one in named if one not in after and one[0] not in present.unread]
        components = [name for kind, name in missing if kind == COMPONENT]
        if components:
            message = (
                f"{given.where}: the {what} needs components that neither the files nor the cluster have"
            )
            raise Refused(f"{message}: {some(components, 10)}.", "Give their files in the same command.")
        for kind, name in dict.fromkeys(missing):
            if kind in present.unavailable:
                message = f"{given.where}: the {what} names the {kind} {name}"
                hint = "Leave that setting out for this host."
                raise NotAvailable(f"{message}, and the cluster cannot hold {plural(kind)}.", hint)
            effect = "" if kind in (ILM_POLICY, SLM_POLICY) else " Requests that reach it will fail."
            notes.append(f"The {what} names the {kind} {name}, which does not exist.{effect}")
    return notes


def refuse_used(cluster: Reader, doomed: list[Key], after: Bodies) -> None:
    """Some servers delete a pipeline that an index still names, and every write to it then fails."""
    users: dict[Key, list[str]] = {key: [] for key in doomed}
    uses = [(one, " ".join(key)) for key, body in after.items() for one in needs(key[0], body)]
    kinds = {kind for kind, _ in doomed}
    if kinds & set(_NAMED_BY_SETTING.values()):
        for index, settings in read_index_settings(cluster).items():
            uses += [(one, f"index {index}") for one in _named_in(settings)]
    if INDEX_TEMPLATE in kinds:
        for name, stream in read_streams(cluster).items():
            uses.append(((INDEX_TEMPLATE, stream.template or ""), f"data stream {name}"))
    for key, user in uses:
        if key in users:
            users[key].append(user)
    for key, found in users.items():
        if found:
            message = f"The {' '.join(key)} cannot be deleted: it is used by {some(found, 5)}."
            raise Refused(message, "Put its file back, or stop those from using it first.")


def collide(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """A server holds no two index templates of one priority for the same names."""
    if str(one.get("priority") or 0) != str(other.get("priority") or 0):
        return False
    ours, theirs = _listed(one.get("index_patterns")), _listed(other.get("index_patterns"))
    return any(map(matcher(ours).match, theirs)) or any(map(matcher(theirs).match, ours))
