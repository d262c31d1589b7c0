"""The result of a read, as a table, JSON or CSV."""

from collections.abc import Sequence
from typing import Any

from eskit.base.data import Listing
from eskit.cli.framework.invocation import Invocation
from eskit.cli.framework.options import Options
from eskit.cli.render import output, tables
from eskit.cli.render.csv_rows import show_csv


def view(invocation: Invocation) -> int:
    if invocation.options.many_hosts and not invocation.operation.takes_caller:
        from eskit.cli.framework import fleet

        return fleet.run_read(invocation)
    result = invocation.run()
    show_result(result, invocation.options, invocation.operation.columns)
    code: int = getattr(result, "exit_code", 0)
    return code


def show_result(result: Any, options: Options, columns: Sequence[str] = ()) -> None:
    if options.json:
        output.say_json(result)
    elif options.csv:
        show_csv(result, columns)
    else:
        tables.show(result, columns)
    if isinstance(result, Listing):
        for note in result.notes:
            output.remark(note)
