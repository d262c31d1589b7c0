"""The health reports of several hosts, a line for each."""

import sys
from collections.abc import Iterator

from eskit.base.errors import Unreachable
from eskit.base.text import one_line
from eskit.cli.framework.fleet import Answer, show_each
from eskit.cli.framework.options import Options
from eskit.cli.render import output
from eskit.cli.render.report import COLORS, as_markdown, markdown_text
from eskit.health.report import Report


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
