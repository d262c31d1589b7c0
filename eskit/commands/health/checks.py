"""The health commands that do more than show an operation's result."""

from typing import Annotated, Literal

from eskit.base.data import Listing
from eskit.base.errors import EskitError, UsageError
from eskit.changes.plan import Risk
from eskit.cli.framework import reading
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import READING, Options
from eskit.cli.render import output
from eskit.cli.render.report import as_markdown, show_report
from eskit.health.report import Report, finding_kinds
from eskit.registry.declaration import find

THRESHOLD_MET = 5
_FAILS = {"warning": ("critical", "warning", "unknown"), "critical": ("critical",), None: ()}


@command("health report", Risk.READ, example="eskit health report --host demo", shared=READING)
def report(
    options: Options,
    *,
    fail_on: Annotated[
        Literal["warning", "critical"] | None, "Exit 5 on a finding this bad. Unknown counts as a warning."
    ] = None,
    markdown: Annotated[bool, "Print Markdown, for a ticket."] = False,
) -> int:
    """Diagnose the cluster: an overview, then each problem with its root cause and its fix."""
    if markdown and options.json:
        raise UsageError("--json and --markdown cannot be combined.", "Choose one.")
    if options.many_hosts:
        from eskit.cli.framework import fleet

        answers = fleet.show_reports(fleet.ask_each(find("health report"), options, {}), options, markdown)
        return max(_exit_code(one.result, fail_on) if one.result else one.exit_code for one in answers)
    result = reading.read(find("health report"), options, {})
    if options.json:
        output.say_json(result)
    elif markdown:
        output.say(as_markdown(result))
    else:
        show_report(result)
    return _exit_code(result, fail_on)


def _exit_code(report: Report, fail_on: str | None) -> int:
    # A cluster that will not even give its colour, as with no master, must wake someone.
    blind = report.cluster_status is None and any(found.severity == "unknown" for found in report.findings)
    if report.status in _FAILS[fail_on] or (fail_on and blind):
        return THRESHOLD_MET
    # Without the indices too, there was nothing to check, and 0 would pass for a clean bill.
    return EskitError.exit_code if blind and report.overview.indices is None else 0


@command("health checks", Risk.READ, example="eskit health checks", shared=["csv"])
def checks(options: Options) -> None:
    """List what a report can find, with the thresholds."""
    reading.show(Listing(finding_kinds()), options, ("id", "when"))
