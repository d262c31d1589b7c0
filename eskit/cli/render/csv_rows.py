"""Rows as CSV that is safe to open in a spreadsheet."""

import re
import sys
from collections.abc import Sequence
from typing import Any

from eskit.base.data import plain, to_json
from eskit.base.text import printable
from eskit.cli.render import output


def show_csv(rows: Sequence[Any], columns: Sequence[str]) -> None:
    """Every field, with the values of the JSON form."""
    import csv
    import io

    records = plain(rows)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(records[0] if records else columns)
    writer.writerows(map(_spreadsheet_cell, record.values()) for record in records)
    output.write_painted(sys.stdout, text.getvalue().removesuffix("\n"))


def _spreadsheet_cell(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ", ".join(value)
    if isinstance(value, bool | list | dict):
        value = to_json(value)
    if not isinstance(value, str):
        return value
    # A spreadsheet runs a cell that starts like a formula. Some also start a new cell at a semicolon.
    return re.sub(r"(^|[;\t\n])(?=\s*[=+\-@])", r"\1'", printable(value))
