"""A digest of logs, with the heaviest of each kind first."""

import sys
from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

from eskit.base.errors import UsageError
from eskit.base.text import count, some
from eskit.base.units import show_time
from eskit.cli.framework.invocation import Invocation
from eskit.cli.render import output
from eskit.logs.digest import Digest, MessageGroup, SlowIndexing, SlowQuery
from eskit.logs.pauses import NodePauses

Row = TypeVar("Row")


def view(
    invocation: Invocation, *, top: Annotated[int, "How many of each kind to show. JSON has all."] = 10
) -> int:
    if top < 1:
        raise UsageError(f"--top is {top}.", "Give 1 or more.")
    digest: Digest = invocation.run()
    if invocation.options.json:
        output.say_json(digest)
        return digest.exit_code
    _say(_heading(digest), "")
    _section("Slow searches", digest.slow_queries, top, _slow_query)
    _section("Slow indexing", digest.slow_indexing, top, _slow_indexing)
    _section("Messages", digest.messages, top, _message)
    _section("Deprecations", digest.deprecations, top, _message)
    _section("Garbage collection", digest.gc.nodes if digest.gc else [], top, _pauses)
    return digest.exit_code


def _say(text: str, indent: str) -> None:
    output.say(output.wrap(text, sys.stdout, indent))


def _heading(digest: Digest) -> str:
    heading = (
        f"{count(digest.lines, 'line')} in {count(digest.files, 'file')}, {digest.unread_lines:,} unread"
    )
    if digest.first and digest.last:
        heading += f", from {show_time(digest.first)} to {show_time(digest.last)}"
    if digest.duplicates:
        heading += f". In both a plain and a JSON log, and counted once: {count(digest.duplicates, 'event')}"
    return heading + "."


def _section(title: str, rows: Sequence[Row], top: int, describe: Callable[[Row], list[str]]) -> None:
    if not rows:
        return
    output.say()
    output.say(title, bold=True)
    for row in rows[:top]:
        first, *rest = describe(row)
        _say(first, "  ")
        for line in rest:
            _say(line, "      ")
    if len(rows) > top:
        _say(f"And {len(rows) - top:,} more, which --top {len(rows)} shows.", "  ")


def _length(ms: float) -> str:
    return f"{ms:,.0f} ms" if ms < 1000 else f"{ms / 1000:,.1f} s"


def _times(row: SlowQuery | SlowIndexing) -> str:
    return f"{count(row.count, 'entry')}, {_length(row.total_ms)} in all, {_length(row.max_ms)} at most"


def _slow_query(row: SlowQuery) -> list[str]:
    lines = [f"{some(row.indices) or 'Index not logged'}: {_times(row)}", row.shape]
    if row.costs:
        lines.append(f"Costly: {', '.join(row.costs)}")
    if row.clients:
        lines.append(f"From: {some(row.clients)}")
    return lines


def _slow_indexing(row: SlowIndexing) -> list[str]:
    return [f"{row.index}: {_times(row)}"]


def _message(row: MessageGroup) -> list[str]:
    where = f" on {some(row.nodes)}" if row.nodes else ""
    lines = [
        f"{row.level or 'Any level'}, {count(row.count, 'time')}{where}, last at {show_time(row.last)}",
        row.message,
    ]
    if row.example:
        lines.append(f"Such as: {row.example}")
    if row.cause:
        lines.append(f"Cause: {row.cause}")
    if row.clients:
        lines.append(f"From: {some(row.clients)}")
    return lines


def _pauses(row: NodePauses) -> list[str]:
    times = f"{_length(row.total_ms)} in all, {_length(row.max_ms)} at most"
    line = f"{row.node}: {count(row.pauses, 'pause')} ({row.long_pauses:,} long, {row.full_pauses:,} full), {times}"
    if row.heap_after_percent is not None:
        line += f"; the last left {row.heap_after_percent:.0f}% of the heap in use"
    return [line]
