"""A timeline, with its times to the second."""

from dataclasses import dataclass
from typing import Any

from eskit.cli.framework.invocation import Invocation
from eskit.cli.render import output, tables
from eskit.cli.render.results import show_result


@dataclass(frozen=True)
class _Line:
    utc: str
    node: str | None
    kind: str
    summary: str


def _line(row: Any) -> _Line:
    summary = row.summary
    if row.last_at:
        summary += f" ({row.count:,} times, until {row.last_at:%Y-%m-%d %H:%M:%S})"
    return _Line(f"{row.at:%Y-%m-%d %H:%M:%S}", row.node, row.kind, summary)


def view(invocation: Invocation) -> int:
    rows = invocation.run()
    code: int = rows.exit_code
    if invocation.options.json or invocation.options.csv:
        show_result(rows, invocation.options, ("at", "node", "kind", "summary"))
        return code
    tables.show_rows([_line(row) for row in rows])
    if not rows:
        output.remark("These logs hold no notable event. `eskit log digest` shows what they do hold.")
    for note in rows.notes:
        output.remark(note)
    return code
