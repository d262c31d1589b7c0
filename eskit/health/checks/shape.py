"""Sizes of shards and indices, and series of indices that go astray."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

from eskit.base.text import count, some
from eskit.base.units import show_size
from eskit.cluster.inference.name_dates import NameDate, date_in
from eskit.cluster.model.indices import Index, read_indices
from eskit.cluster.readers.reader import Reader, parser
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding
from eskit.health.migrations import migrations

MB, GB = 1024**2, 1024**3
LARGEST_SHARD = 65 * GB
TINY_SHARD, MANY_SHARDS, LEAST_SPLIT, SHARDS_PER_NODE = 10 * MB, 500, 20, 5
OUTLIER_RATIO, LEAST_SIBLINGS = 5, 5


@parser
def read_series(reader: Reader) -> dict[str, list[tuple[NameDate, Index]]]:
    """The indices that differ only in the date in their names, oldest first."""
    series = defaultdict(list)
    for index in read_indices(reader).values():
        if index.hidden:
            continue
        dated = date_in(index.name)
        if isinstance(dated, NameDate):
            series[dated.series].append((dated, index))
    return {name: sorted(members, key=lambda member: member[0].start) for name, members in series.items()}


Series = Annotated[dict[str, list[tuple[NameDate, Index]]], read_series]


@check(
    "shard sizes",
    {
        "shape.large-shards": f"An index's primary shards average over {show_size(LARGEST_SHARD)}.",
        "shape.tiny-shards": f"An index has {LEAST_SPLIT} primary shards of under {show_size(TINY_SHARD)}, and "
        f"{SHARDS_PER_NODE} for each data node. Over {MANY_SHARDS} such shards in all, "
        "if they are the majority, is info.",
    },
)
def shard_sizes(
    indices: facts.Indices, health: facts.Health | None = None, usage: facts.Usage | None = None
) -> Iterator[Finding]:
    superseded = usage.superseded if usage else set()
    sizes = {
        name: (index.primary_size_bytes // index.primaries, index.primaries)
        for name, index in indices.items()
        if index.primary_size_bytes is not None
        and index.primaries
        and not index.frozen
        and name not in superseded
    }
    if large := [name for name in sizes if sizes[name][0] > LARGEST_SHARD]:
        large.sort(key=sizes.__getitem__, reverse=True)
        size, shards = sizes[large[0]]
        yield Finding(
            "shape.large-shards",
            "warning",
            f"Shards are too large to recover or move quickly: {some(large)}",
            f"{large[0]} has index.number_of_shards = {shards}, of {show_size(size)} each.",
            large,
            {"shard_bytes": {name: sizes[name][0] for name in large[:10]}},
            migrations({name: {"shards": _split_to(*sizes[name])} for name in large}),
            "Roll over at a smaller size.",
            automatic=False,
        )
    tiny = [name for name in sizes if sizes[name][0] < TINY_SHARD]
    most = max(LEAST_SPLIT, SHARDS_PER_NODE * (health.data_nodes if health else 1))
    if split := [name for name in tiny if sizes[name][1] >= most]:
        yield Finding(
            "shape.tiny-shards",
            "warning",
            f"Split into far more shards than the data needs: {some(split)}",
            f"{split[0]} has index.number_of_shards = {sizes[split[0]][1]}, of {show_size(sizes[split[0]][0])} each.",
            split,
            {"primary_shards": {name: sizes[name][1] for name in split[:10]}},
            migrations({name: {"shards": _shrunk_to(*sizes[name])} for name in split}),
            "Each shard costs heap, and each search visits them all.",
            automatic=False,
            index_settings=["index.number_of_shards"],
        )
    number, total = sum(sizes[name][1] for name in tiny), sum(shards for _, shards in sizes.values())
    if number > max(MANY_SHARDS, total / 2):
        yield Finding(
            "shape.tiny-shards",
            "info",
            f"{number:,} of {count(total, 'primary shard')} are nearly empty",
            f"{count(len(tiny), 'index')} with under {show_size(TINY_SHARD)} in each shard. A shard costs heap and "
            "counts against the shard limit, whatever its size.",
            tiny[:100],
            {"tiny_shards": number, "primary_shards": total},
            advice="Use monthly indices in place of daily ones, or roll over by size. "
            "`index merge` joins those that are there.",
        )


def _split_to(size: int, shards: int) -> int:
    """By default, a split can only double."""
    return shards if size <= LARGEST_SHARD // 2 else _split_to(size // 2, shards * 2)


def _shrunk_to(size: int, shards: int) -> int:
    fitting = (n for n in range(1, shards) if shards % n == 0 and size * shards <= n * LARGEST_SHARD // 2)
    return next(fitting, shards)


@check(
    "dated series",
    {
        "shape.outlier": f"In a dated series of {LEAST_SIBLINGS} or more, an index is {OUTLIER_RATIO} times the "
        "median size, or a finished one as much smaller. A warning from 1 GB of difference; info from 100 KB.",
    },
)
def dated_series(series: Series) -> Iterator[Finding]:
    for name, members in series.items():
        sizes = {
            index.name: index.primary_size_bytes
            for _, index in members
            if index.primary_size_bytes is not None
        }
        if len(sizes) >= LEAST_SIBLINGS:
            yield from _outliers(name, sizes, filling=members[-1][1].name)


def _outliers(series: str, sizes: dict[str, int], filling: str) -> Iterator[Finding]:
    median = sorted(sizes.values())[len(sizes) // 2]
    larger = [name for name, size in sizes.items() if size > OUTLIER_RATIO * median]
    smaller = [name for name, size in sizes.items() if OUTLIER_RATIO * size < median and name != filling]
    for names, how, advice in (
        (larger, "larger", "Look for a burst of logging, or data that was loaded twice."),
        (smaller, "smaller", "Data may be missing for that time: check its shipper."),
    ):
        names = sorted(names, key=lambda name: -abs(sizes[name] - median))
        gap = abs(sizes[names[0]] - median) if names else 0
        if gap >= 100 * 1024:
            yield Finding(
                "shape.outlier",
                "warning" if gap >= GB else "info",
                f"Far {how} than the rest of {series}: {some(names)}",
                f"{names[0]} holds {show_size(sizes[names[0]])}; the median of the series is {show_size(median)}.",
                names,
                {"median_bytes": median, "primary_bytes": {name: sizes[name] for name in names[:10]}},
                advice=advice,
            )
