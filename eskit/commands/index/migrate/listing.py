"""Keeping the ledger of one index up to date, at a cost that grows with the changes and not with the index.

A write takes a new sequence number, so the numbers below a checkpoint can only lose documents. Where a span of
them still has as many as the ledger, it has the same ones. Where it has fewer, it is divided until it is small
enough to list. That is how deletes are found, of which a search shows nothing else.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from eskit.cluster.model.sequence_numbers import Checkpoint, Span, read_span_counts, read_versions
from eskit.cluster.readers.reader import Reader
from eskit.commands.index.migrate.ledger import Ledger, Part

PARTS = 64  # into which a span is divided
MOST_SPANS = 500  # in one query; a server allows 1,024 clauses
END = 2**62


@dataclass
class Listing:
    ledger: Ledger
    index: str
    is_copy: bool
    page: int  # the most hits that a search may give
    listed_to: dict[int, int] = field(default_factory=dict)  # by shard
    terms: dict[int, int] = field(default_factory=dict)

    def update(
        self, reader: Reader, checkpoints: list[Checkpoint], ends: list[int], tick: Callable[[], None]
    ) -> None:
        """List each shard up to its end. It was refreshed after its checkpoint was read."""

        def one(shard: int) -> None:
            part, checkpoint = Part(self.is_copy, shard), checkpoints[shard]
            if self.terms.get(shard) != checkpoint.term:
                self.terms[shard], self.listed_to[shard] = checkpoint.term, 0
            start = self.listed_to[shard]
            self.ledger.replace(part, [(start, END)], [])  # what a listing that failed has left
            if checkpoint.written == start:
                return
            end = max(ends[shard], start)
            # The new numbers first: they explain the updates among the old.
            self._reconcile(reader, part, (start, end), tick)
            self._reconcile(reader, part, (0, start), tick)
            self.listed_to[shard] = end

        reader.each(one, range(len(checkpoints)))

    def _reconcile(self, reader: Reader, part: Part, whole: Span, tick: Callable[[], None]) -> None:
        most = self.page * 9 // 10
        waiting = [whole] if whole[0] < whole[1] else []
        while waiting:
            tick()
            within, waiting = tuple(sorted(waiting[-PARTS:])), waiting[:-PARTS]
            spans = tuple(piece for span in within for piece in _divided(span))
            counts = read_span_counts(reader.again(), self.index, part.shard, within, spans)
            small = {}
            for span, found in zip(spans, counts, strict=True):
                known = self.ledger.count(part, span)
                if found == known:
                    continue
                if found <= (min(PARTS, most) if known else most) or span[1] - span[0] == 1:
                    small[span] = found
                else:
                    waiting.append(span)
            for group in _packed(small, most):
                tick()
                versions = read_versions(reader.again(), self.index, part.shard, group, self.page)
                self.ledger.replace(part, group, versions)


def _divided(span: Span) -> list[Span]:
    start, end = span
    width = -(-(end - start) // PARTS)
    return [(at, min(at + width, end)) for at in range(start, end, width)]


def _packed(counts: dict[Span, int], most: int) -> Iterator[tuple[Span, ...]]:
    group: list[Span] = []
    size = 0
    for span, found in counts.items():
        if group and (size + found > most or len(group) == MOST_SPANS):
            yield tuple(group)
            group, size = [], 0
        group.append(span)
        size += found
    if group:
        yield tuple(group)
