"""Reading from several hosts at once."""

import gc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from eskit.base.data import fields_of
from eskit.base.errors import EskitError
from eskit.base.parallel import as_they_finish
from eskit.cli.framework.invocation import Invocation
from eskit.cli.framework.options import Options
from eskit.cli.render import output, tables
from eskit.cli.render.csv_rows import show_csv
from eskit.cluster.readers.opening import open_reader
from eskit.config import Host

HOSTS_AT_ONCE = 32
IN_ORDER_SECONDS = 3.0  # how long a slow host may keep those after it from being shown


@dataclass(frozen=True)
class Answer:
    host: str
    result: Any
    error: str | None
    exit_code: int
    _notes: Sequence[str] = field(default=())


def ask_each(invocation: Invocation) -> Iterator[Answer]:
    """In the order of the hosts, except that slow ones come last."""
    operation, options = invocation.operation, invocation.options

    def ask(host: Host) -> Answer:
        try:
            reader = open_reader(host, options.cached)
            result = operation.call(reader, invocation.arguments)
        except EskitError as error:
            return Answer(host.name, None, error.message, error.exit_code, [error.message])
        notes = [*reader.notices, *reader.gaps]
        if operation.lists:
            notes += getattr(result, "notes", ())
        return Answer(host.name, result, None, getattr(result, "exit_code", 0), notes)

    gc.enable()
    return as_they_finish(ask, options.hosts(), HOSTS_AT_ONCE, IN_ORDER_SECONDS)


def tell_notes(answer: Answer) -> None:
    for note in answer._notes:
        output.remark(f"{answer.host}: {note}", "red" if answer.error else None)


def show_each(answers: Iterator[Answer], options: Options, show: Callable[[Answer], None]) -> list[Answer]:
    """Show each answer as it comes. JSON and CSV are one document, which waits for all."""
    seen = []
    for answer in answers:
        seen.append(answer)
        if not (options.json or options.csv):
            show(answer)
        tell_notes(answer)
    order = [host.name for host in options.hosts()]
    seen.sort(key=lambda answer: order.index(answer.host))
    if options.json:
        output.say_json(seen)
    elif options.csv:
        rows = [{"host": answer.host} | fields_of(row) for answer in seen for row in answer.result or ()]
        show_csv(rows, ["host"])
    return seen


def run_read(invocation: Invocation) -> int:
    def show(answer: Answer) -> None:
        if not answer.error:
            output.say(f"== {answer.host}", bold=True)
            tables.show(answer.result, invocation.operation.columns)

    answers = show_each(ask_each(invocation), invocation.options, show)
    return max(answer.exit_code for answer in answers)
