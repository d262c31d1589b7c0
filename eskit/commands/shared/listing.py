"""What the list commands share."""

from typing import Annotated

from eskit.base.data import Listing, Row
from eskit.base.errors import UsageError

Limit = Annotated[int | None, "Show at most this many rows."]


def at_least(least: int, **numbers: float | None) -> None:
    for name, number in numbers.items():
        if number is not None and number < least:
            raise UsageError(f"--{name.replace('_', '-')} is {number}.", f"Give {least} or more.")


def first(rows: Listing[Row], limit: int | None) -> Listing[Row]:
    """The first rows. The totals still cover them all."""
    at_least(1, limit=limit)
    if limit is not None and len(rows) > limit:
        rows.notes.append(f"Showing the first {limit:,} of {len(rows):,}.")
        del rows[limit:]
    return rows
