"""Series and disks, with bars in a terminal."""

import sys
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from eskit.cli.framework.invocation import Invocation
from eskit.cli.render import output, results, tables
from eskit.cluster.inference.outlook import Outlook

SHORTEST, LONGEST = 8, 40  # of a bar
SERIES_FIGURES, DISK_FIGURES = 41, 57  # the columns that the figures take, with their gaps
_EIGHTHS = " ▏▎▍▌▋▊▉"


def view(invocation: Invocation) -> int:
    options = invocation.options
    if options.json or options.csv or options.many_hosts:
        return results.view(invocation)
    rows = invocation.run()
    disks = [row for row in rows if isinstance(row, Outlook)]
    if rows and not disks:
        _show_series(rows)
        output.say()
    disks = disks or rows.totals.get("tiers") or []
    _show_disks(disks)
    for note in rows.notes:
        output.remark(note)
    for disk in disks:
        if disk.note:
            output.remark(f"Disks of {disk.name}: {disk.note}.")
    return 0


def _show_series(rows: Sequence[Any]) -> None:
    largest = max(row.size_bytes or 0 for row in rows) or 1
    width = _bar_width([row.series for row in rows], SERIES_FIGURES)
    table = [
        {
            "series": row.series,
            "indices": row.indices,
            "size_bytes": row.size_bytes,
            "per_day_bytes": row.bytes_per_day,
            "trend": row.trend,
            "": _bar((row.size_bytes or 0) / largest, width),
        }
        for row in rows
    ]
    _show(table, width)


def _show_disks(rows: Sequence[Outlook]) -> None:
    if not rows:
        return
    width = _bar_width([row.name for row in rows], DISK_FIGURES)
    table = [
        {
            "disks": row.name,
            "used_percent": row.used_percent,
            "free_bytes": row.total_bytes - row.used_bytes,
            "per_day_bytes": row.bytes_per_day,
            "low_in": _days(row.days_until_low),
            "high_in": _days(row.days_until_high),
            "flood_in": _days(row.days_until_flood_stage),
            "": ("█" * round(row.used_percent / 100 * width)).ljust(width, "░"),
        }
        for row in rows
    ]
    _show(table, width)


def _show(table: list[dict[str, Any]], bar_width: int) -> None:
    columns = [column for column in table[0] if column or bar_width]
    tables.show_rows([SimpleNamespace(**row) for row in table], columns)


def _bar_width(names: list[str], figures: int) -> int:
    """0 in a pipe, and in a terminal that is too narrow."""
    columns = output.width(sys.stdout)
    if not sys.stdout.isatty() or columns is None or columns < figures + SHORTEST + 12:
        return 0
    return min(max(columns - figures - max(6, *map(len, names)) - 2, SHORTEST), LONGEST)


def _bar(share: float, width: int) -> str:
    whole, eighths = divmod(max(round(share * width * 8), 1 if share else 0), 8)
    return ("█" * whole + _EIGHTHS[eighths]).rstrip()


def _days(days: float | None) -> str | None:
    if days is None:
        return None
    if days > 999:
        return ">999 d"
    if days == 0:
        return "past"
    return f"{days:.1f} d" if days < 10 else f"{days:.0f} d"
