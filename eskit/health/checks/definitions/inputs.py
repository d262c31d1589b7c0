"""The data that these checks share, as in `health/facts.py`, and how size sets a severity."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

from eskit.cluster.inference import blueprints, families, field_counts, mapping_sample, twins
from eskit.cluster.model.indices import Index
from eskit.cluster.readers.sources import MOST_COUNTED
from eskit.health.finding import Severity

MANY_DOCS = 100_000_000
MANY_LOST = 1_000_000

Successions = Annotated[list[families.Family], families.read_successions]
Families = Annotated[list[families.Family], families.read_families]
Mappings = Annotated[mapping_sample.MappingSample, mapping_sample.read_mapping_sample]
Blueprints = Annotated[blueprints.Blueprints, blueprints.read_blueprints]
Counts = Annotated[field_counts.Counts, field_counts.read_counts]
Twins = Annotated[list[twins.Twins], twins.read_twins]


def docs_in(indices: Iterable[Index]) -> int:
    return sum(index.docs or 0 for index in indices)


def by_size(docs: float, many: int = MANY_DOCS) -> Severity:
    return "critical" if docs >= many else "warning"


def refreshed(index: Index, counts: field_counts.Counts | None) -> Index:
    """A shard that nobody searches is not refreshed, so a listing can show too few documents."""
    counted = counts.by_index.get(index.name) if counts else None
    if counted and counted.docs > (index.docs or 0):
        return replace(index, docs=None if counted.docs >= MOST_COUNTED else counted.docs)
    return index
