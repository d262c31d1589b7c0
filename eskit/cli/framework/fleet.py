"""Reading from several hosts at once."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from eskit.base.data import fields_of
from eskit.base.errors import EskitError, Unreachable
from eskit.base.parallel import as_they_finish
from eskit.base.text import one_line
from eskit.cli.framework.invocation import Invocation
from eskit.cli.framework.options import Options
from eskit.cli.render import output, tables
from eskit.cli.render.report import COLORS, as_markdown, markdown_text
from eskit.cluster.readers.opening import open_reader
from eskit.config import Host
from eskit.health.report import Report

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


def _tell_notes(answer: Answer) -> None:
    for note in answer._notes:
        output.remark(f"{answer.host}: {note}", "red" if answer.error else None)


def show_each(answers: Iterator[Answer], options: Options, show: Callable[[Answer], None]) -> list[Answer]:
    """Show each answer as it comes. JSON and CSV are one document, which waits for all."""
    seen = []
    for answer in answers:
        seen.append(answer)
        if not (options.json or options.csv):
            show(answer)
        _tell_notes(answer)
    order = [host.name for host in options.hosts()]
    seen.sort(key=lambda answer: order.index(answer.host))
    if options.json:
        output.say_json(seen)
    elif options.csv:
        rows = [{"host": answer.host} | fields_of(row) for answer in seen for row in answer.result or ()]
        tables.show_csv(rows, ["host"])
    return seen


def run_read(invocation: Invocation) -> int:
    def show(answer: Answer) -> None:
        if not answer.error:
            output.say(f"== {answer.host}", bold=True)
            tables.show(answer.result, invocation.operation.columns)

    answers = show_each(ask_each(invocation), invocation.options, show)
    return max(answer.exit_code for answer in answers)


def _worst_finding(report: Report) -> str:
    """Its id, and how many others there are: `disk.high +2`."""
    ids = [finding.id for finding in report.findings if finding.severity != "info"]
    if not ids:
        return ""
    worst, *others = ids
    return f"{worst} +{len(others)}" if others else worst


def show_reports(answers: Iterator[Answer], options: Options, markdown: bool) -> list[Answer]:
    """A line for each host, printed as it comes, so its columns are as wide as they could need to be."""
    width = max(4, *(len(host.name) for host in options.hosts()))

    def line(host: str, status: str, cluster: str, nodes: object, disk: str, worst: str) -> str:
        text = f"{host:<{width}}  {status:<11}  {cluster:<7}  {nodes:>5}  {disk:>4}  "
        room = (output.width(sys.stdout) or 600) - len(text)
        return text + one_line(worst, max(room, 20))

    def show(answer: Answer) -> None:
        report: Report | None = answer.result
        if markdown:
            if report:
                output.say(as_markdown(report))
            else:
                output.say("# " + markdown_text(f"{answer.host}: {answer.error}"))
            output.say()
        elif report is None:
            status = "unreachable" if answer.exit_code == Unreachable.exit_code else "failed"
            output.say(line(answer.host, status, "-", "-", "-", "").rstrip(), "red")
        else:
            worst = _worst_finding(report)
            disk = next((f"{disk.used_percent:.0f}%" for disk in report.overview.disks), "-")
            cells = (report.cluster_status or "-", report.overview.nodes or "-", disk, worst)
            output.say(line(answer.host, report.status, *cells).rstrip(), COLORS[report.status])

    if not (options.json or markdown):
        output.say(line("HOST", "STATUS", "CLUSTER", "NODES", "DISK", "WORST FINDING"), bold=True)
    return show_each(answers, options, show)
