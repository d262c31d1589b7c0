"""`--keep-size`: the newest indices that fit a size."""

from collections.abc import Iterable, Sequence

from eskit.base.text import count, some
from eskit.base.units import show_size
from eskit.cluster.inference.usage import read_usage
from eskit.cluster.model.indices import Index, read_write_indices
from eskit.cluster.readers.reader import Reader


def keep_within(
    cluster: Reader, groups: Sequence[Sequence[Index]], limit: int, primaries_only: bool
) -> tuple[set[str], list[str]]:
    """The names to leave out, and notes. Each group has its newest first.

    An unknown size counts as nothing, so whatever is selected is past the limit for certain.
    """
    sizes = {index.name: _size(index, primaries_only) for group in groups for index in group}
    fitting: set[str] = set()
    too_large: list[str] = []
    for group in groups:
        total, has_data = 0, False
        for index in group:
            total += sizes[index.name] or 0
            if total > limit and has_data:
                break
            if total > limit:
                too_large.append(index.name)
            fitting.add(index.name)
            # An index that was made ahead of time must not stand in for the newest data.
            has_data = has_data or index.docs != 0
    unknown = [name for name, size in sizes.items() if size is None]
    beyond = sizes.keys() - fitting
    written = sorted(beyond & {*read_write_indices(cluster, beyond), *read_usage(cluster).written})
    kept = {*fitting, *unknown, *written}
    counted = "primaries only, without replicas" if primaries_only else "replicas included"
    held = show_size(sum(sizes[name] or 0 for name in kept))
    notes = [
        f"--keep-size keeps the newest {show_size(limit)} of each pattern, {counted}: "
        f"{count(len(kept), 'index')}, {'at least ' if unknown else ''}{held}.",
        _naming("Kept although over the size, as the newest data always is", too_large),
        _naming("Kept although over the size, because a write index is never selected", written),
        _naming("Kept and not counted, because the size is unknown (closed or red)", unknown),
    ]
    return kept, notes


def _size(index: Index, primaries_only: bool) -> int | None:
    if not index.is_counted:
        return None
    return index.primary_size_bytes if primaries_only else index.size_bytes


def _naming(what: str, names: Iterable[str]) -> str:
    listed = some(dict.fromkeys(names), 10)
    return f"{what}: {listed}." if listed else ""
