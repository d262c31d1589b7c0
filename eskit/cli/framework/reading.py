"""Running a read and showing its result."""

from collections.abc import Sequence
from typing import Any

from eskit.cli.framework.options import Options
from eskit.cli.render import output, tables
from eskit.cluster.readers.opening import open_reader
from eskit.registry.declaration import Operation


def read(operation: Operation, options: Options, arguments: dict[str, Any]) -> Any:
    reader = open_reader(options.one_host(), options.cached)
    try:
        return operation.run(reader, arguments)
    finally:
        for notice in (*reader.notices, *reader.gaps):
            output.remark(notice, "yellow")


def show(result: Any, options: Options, columns: Sequence[str] = ()) -> None:
    if options.json:
        output.say_json(result)
    elif options.csv:
        tables.show_csv(result, columns)
    else:
        tables.show(result, columns)
    for note in getattr(result, "notes", ()) if isinstance(result, list) else ():
        output.remark(note)


def run_read(operation: Operation, options: Options, arguments: dict[str, Any]) -> int:
    if options.many_hosts:
        from eskit.cli.framework import fleet

        return fleet.run_read(operation, options, arguments)
    result = read(operation, options, arguments)
    show(result, options, operation.columns)
    code: int = getattr(result, "exit_code", 0)
    return code
