"""Health reports as Prometheus metrics, for a textfile collector."""

from eskit.base.errors import EskitError, UsageError
from eskit.cli.framework import fleet
from eskit.cli.framework.invocation import Invocation
from eskit.cli.render import output
from eskit.health.report import Report
from eskit.watch.metrics import as_text, from_report


def show_metrics(invocation: Invocation) -> list[Report | None]:
    """A host that cannot be read is a sample like any other, and its report is None."""
    reports: dict[str, Report | None] = {}
    if invocation.options.many_hosts:
        for answer in fleet.ask_each(invocation):
            reports[answer.host] = answer.result
            fleet.tell_notes(answer)
    else:
        host = invocation.options.one_host()
        try:
            reports[host.name] = invocation.run()
        except EskitError as error:
            if isinstance(error, UsageError) or not host.url:
                raise
            reports[host.name] = None
            output.remark(f"{host.name}: {error.message}", "red")
    output.say(as_text([from_report(name, reports[name]) for name in sorted(reports)]).rstrip("\n"))
    return list(reports.values())
