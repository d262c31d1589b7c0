"""Differences between definitions, in the lines that a plan has for them."""

import sys

from eskit.cli.framework.invocation import Invocation
from eskit.cli.render import output
from eskit.cli.render.plan_text import difference_line
from eskit.cli.render.results import show_result


def view(invocation: Invocation) -> int:
    rows, options = invocation.run(), invocation.options
    if options.json or options.csv:
        show_result(rows, options, ["kind", "name", "field", "change", "before", "after"])
    else:
        for row in rows:
            line = difference_line(row.difference)
            output.say(output.wrap(line.text, sys.stdout, line.prefix.lstrip()), line.color)
        for note in rows.notes:
            output.remark(note)
    code: int = rows.exit_code
    return code
