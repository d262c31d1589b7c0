"""Indices to select from, and what a selection or a listing makes of them."""

from datetime import timedelta

from eskit.registry.finding import find
from scripts.sample import NOW, Sample, SampleIndex, SampleReader

GB = 1024**3


def cluster(names, **details):
    """Index number n was created n days ago, and holds n GB."""
    indices = [SampleIndex(name, NOW - timedelta(days=n, hours=1), n, n * GB) for n, name in enumerate(names)]
    return SampleReader(Sample(indices, [], **details))


def listed(reader, names=(), **filters):
    rows = find("index list").call(reader, {"names": list(names), **filters})
    return [index.name for index in rows], " ".join(rows.notes)


def names(result):
    assert result.code == 0, result.err
    return [row["name"] for row in result.json]
