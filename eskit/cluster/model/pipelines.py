"""Ingest and search pipelines, and the indices and templates that name them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from eskit.base.errors import ServerError
from eskit.cluster.inference.usage import read_usage
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.settings import read_index_settings
from eskit.cluster.model.templates import read_templates
from eskit.cluster.readers.reader import Reader, optional, parser

INGEST_KEYS = ("index.default_pipeline", "index.final_pipeline")
SEARCH_KEY = "index.search.default_pipeline"


@dataclass(frozen=True)
class PipelineUse:
    key: str
    pipeline: str
    indices: list[str]
    templates: list[str]


@dataclass(frozen=True)
class Pipelines:
    uses: list[PipelineUse]
    ingest: dict[str, dict[str, Any]]
    search: dict[str, dict[str, Any]]
    ran: Counter[str]  # documents by pipeline, since the nodes started
    failed: Counter[str]


def pipeline_bodies(reader: Reader, source: str) -> dict[str, dict[str, Any]]:
    try:
        return dict(reader.get(source))
    except ServerError as error:
        if error.status != 404:  # the answer when there are none
            raise
        return {}


def _uses(reader: Reader) -> list[PipelineUse]:
    usage, settings = read_usage(reader), read_index_settings(reader)
    named: dict[tuple[str, str], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for name, index in read_indices(reader).items():
        own = settings.get(name, {})
        written = usage.in_use(index) and own.get("index.blocks.write") != "true"
        searched = index.status != "close"
        for key in (*INGEST_KEYS, SEARCH_KEY):
            in_use = searched if key == SEARCH_KEY else written
            if key in own and in_use:
                named[key, own[key]][0].append(name)
    templates = optional(read_templates, reader) or []
    composed = {name for template in templates for name in template.components}
    for template in templates:
        for key in (*INGEST_KEYS, SEARCH_KEY):
            if template.settings.get(key) and (template.kind != "component" or template.name in composed):
                named[key, template.settings[key]][1].append(template.name)
    return [PipelineUse(key, name, *users) for (key, name), users in named.items() if name != "_none"]


@parser
def _read_counts(reader: Reader) -> tuple[Counter[str], Counter[str]]:
    ran: Counter[str] = Counter()
    failed: Counter[str] = Counter()
    for node in reader.get("ingest_stats").get("nodes", {}).values():
        for name, stats in node["ingest"]["pipelines"].items():
            ran[name] += stats["count"]
            failed[name] += stats["failed"]
    return ran, failed


@parser
def read_pipelines(reader: Reader) -> Pipelines:
    """Definitions take a privilege of their own, so they are read only when something names one."""
    uses = _uses(reader)
    keys = {use.key for use in uses}
    ingest = pipeline_bodies(reader, "pipelines") if keys - {SEARCH_KEY} else {}
    search = pipeline_bodies(reader, "search_pipelines") if SEARCH_KEY in keys else {}
    counts = optional(_read_counts, reader) if ingest else None
    ran, failed = counts or (Counter(), Counter())
    return Pipelines(uses, ingest, search, ran, failed)
