"""The indices that exist, and that the account may not see. Listings leave them out without a word."""

from collections.abc import Sequence

from eskit.base.text import matcher, some
from eskit.cluster.model.indices import read_hidden, read_indices
from eskit.cluster.readers.reader import Reader, optional, parser

GRANT = "Grant its role the index privileges monitor and view_index_metadata on them."


@parser
def read_unseen(reader: Reader) -> list[str]:
    """The list of shards names every index, whatever the account's index privileges."""
    unseen = _gap(reader)
    if unseen and reader.live:
        unseen &= _gap(reader.again())  # an index may have come or gone between two requests
    return sorted(unseen)


def _gap(reader: Reader) -> set[str]:
    from eskit.cluster.model.shards import read_shards  # a listing with no login starts faster without it

    seen = set(read_indices(reader))
    resolved = optional(read_hidden, reader) if reader.live else None
    if resolved is not None:
        seen &= resolved.keys()  # the two listings take different privileges
    return {shard.index for shard in read_shards(reader)} - seen


def is_unseen(reader: Reader, name: str) -> bool:
    return reader.host.logs_in and name in _unseen_if_known(reader)


@parser
def _unseen_if_known(reader: Reader) -> frozenset[str]:
    return frozenset(optional(read_unseen, reader) or ())


def unseen_among(reader: Reader, patterns: Sequence[str], hidden: bool) -> list[str] | None:
    """Those that the patterns would match, by their own names or their streams'. None if that is unknown."""
    unseen = optional(read_unseen, reader)
    if unseen is None:
        return None
    from eskit.cluster.model.snapshots import stream_in_name  # as in `_gap`

    matches = matcher(patterns).match
    names = {name: stream_in_name(name) or name for name in unseen if name not in read_indices(reader)}
    return [
        name
        for name, public in names.items()
        if (matches(public) and (hidden or public[0] != ".")) or (matches(name) and hidden)
    ]


def unseen_note(reader: Reader, patterns: Sequence[str], hidden: bool) -> str:
    """What a result for these patterns lacks; nothing, if it is whole."""
    patterns = [pattern for pattern in patterns if "*" in pattern]
    if not patterns:
        return ""
    unseen = unseen_among(reader, patterns, hidden)
    if unseen is None and reader.host.logs_in:
        return "Whether the account sees every index is unknown: the shards could not be listed."
    return f"Left out, as the account may not see them: {some(unseen, 20)}." if unseen else ""
