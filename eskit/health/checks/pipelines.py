"""Pipelines that stop documents, or searches."""

from collections.abc import Iterator
from typing import Any

from eskit.base.text import some
from eskit.cluster.model.pipelines import SEARCH_KEY, Pipelines
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding
from eskit.health.fixes import set_on_indices

FEWEST_FAILURES = 2


def _fault_in_definition(name: str, known: dict[str, dict[str, Any]]) -> str | None:
    """What goes wrong for a document that enters this pipeline."""
    seen = set()

    def follow(name: str, callers: tuple[str, ...], always: bool, caught: bool) -> str | None:
        called = f"pipeline {name}" + (f", which {callers[-1]} calls," if callers else "")
        if name not in known:
            return None if caught else f"{called} does not exist"
        if name in callers:
            return f"{called} is called in a cycle" if always and not caught else None
        if (name, always, caught) in seen:
            return None
        seen.add((name, always, caught))
        caught = caught or bool(known[name].get("on_failure"))
        for kind, options in (pair for step in known[name].get("processors", ()) for pair in step.items()):
            given = options if isinstance(options, dict) else {}
            unconditional = always and given.get("if", "true") == "true"
            handled = caught or bool(given.get("ignore_failure") or given.get("on_failure"))
            if unconditional and (kind == "drop" or (kind == "fail" and not handled)):
                return f"{called} has a {kind} processor with no condition, which {kind}s every document"
            inner = given.get("name", "") if kind == "pipeline" else ""
            is_templated = "{{" in inner
            may_be_missing = given.get("ignore_missing_pipeline") and inner not in known
            if not inner or is_templated or may_be_missing:
                continue
            if fault := follow(inner, (*callers, name), unconditional, handled):
                return fault
        return None

    return follow(name, (), True, False)


def _fault_in_statistics(name: str, found: Pipelines) -> str | None:
    if found.ran[name] == found.failed[name] >= FEWEST_FAILURES:
        return f"pipeline {name} has failed all {found.ran[name]:,} documents since the nodes started"
    return None


@check(
    "pipelines",
    {
        "writes.pipeline": "The default or final pipeline of an index or template is missing, calls one that is, "
        f"drops or fails every document, or has failed all that it got ({FEWEST_FAILURES} or more).",
        "writes.no-ingest-node": "Indices name an ingest pipeline, and no node has the ingest role.",
        "writes.search-pipeline": "The default search pipeline of an index or template is missing.",
    },
)
def pipelines(found: facts.Pipelines, nodes: facts.Nodes | None = None) -> Iterator[Finding]:
    for use in found.uses:
        name, searches = use.pipeline, use.key == SEARCH_KEY
        if searches:
            fault = None if name in found.search else f"search pipeline {name} does not exist"
        else:
            fault = _fault_in_definition(name, found.ingest) or _fault_in_statistics(name, found)
        if not fault:
            continue
        what = "Searches fail" if searches else "Documents are not stored"
        templates = f" Templates that name it: {some(use.templates)}." if use.templates else ""
        yield Finding(
            "writes.search-pipeline" if searches else "writes.pipeline",
            "critical" if use.indices else "warning",
            f"{what}: {some(use.indices) or f'the next index of template {some(use.templates)}'}",
            f"{use.key} = {name}, but {fault}.{templates}",
            [*use.indices, name, *use.templates],
            {use.key: name, "templates": use.templates},
            [set_on_indices(use.indices, {use.key: None})] if use.indices else [],
            f"Create or correct the pipeline. Resetting {use.key} also ends the errors, but "
            + ("searches then run without it." if searches else "documents are then stored unprocessed."),
            automatic=searches,
        )
    uses = [use for use in found.uses if use.key != SEARCH_KEY and use.indices]
    if uses and nodes and not any("ingest" in node.roles for node in nodes):
        names = sorted({name for use in uses for name in use.indices})
        yield Finding(
            "writes.no-ingest-node",
            "critical",
            f"Writes fail, as no node can run their pipeline: {some(names)}",
            f"{uses[0].key} = {uses[0].pipeline}, but there are no ingest nodes: no node.roles holds ingest.",
            names,
            {"roles": {node.name: node.roles for node in nodes}},
            advice="Start the ingest nodes, or add ingest to node.roles on a node and restart it.",
        )
