"""A health report, for a terminal and for a ticket."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Literal

from eskit.base.data import to_json
from eskit.base.errors import EskitError, UsageError
from eskit.base.text import count, inline, some
from eskit.base.units import show_duration, show_size, show_time
from eskit.cli.framework.invocation import Invocation
from eskit.cli.render import output
from eskit.health.overview import DiskUse, Overview
from eskit.health.report import Report, ReportedFinding

if TYPE_CHECKING:
    from eskit.watch.events import Alert

COLORS = {"critical": "red", "warning": "yellow", "unknown": "magenta", "info": "cyan", "ok": "green"}
DISKS_SHOWN = 3  # the fullest, so that the worst finding stays on the first screen
BAR = 20
LONGEST_FIX = 400
THRESHOLD_MET = 5
_FAILS = {"warning": ("critical", "warning", "unknown"), "critical": ("critical",), None: ()}


def tally(findings: "Sequence[ReportedFinding | Alert]") -> str:
    counts = Counter(finding.severity for finding in findings)
    parts = []
    for severity, number in counts.items():
        word = "warnings" if severity == "warning" and number > 1 else severity
        parts.append(f"{number} {word}")
    return ", ".join(parts) or "no findings"


def _verdict(report: Report) -> str:
    return f"{report.status.upper()}: {tally(report.findings)}; cluster status {report.cluster_status or 'unknown'}"


def _facts(view: Overview) -> dict[str, str]:
    nodes = "unknown nodes" if view.nodes is None else count(view.nodes, "node")
    facts = {
        "Cluster": f"{view.cluster}, {view.product or 'version'} {view.version or 'unknown'}, {nodes}",
        "Indices": _indices_fact(view),
    }
    if largest := view.largest_index:
        facts["Largest"] = f"{largest.name}, {show_size(largest.size_bytes)}"
    facts["Snapshot"] = _snapshot_fact(view)
    return facts


def _indices_fact(view: Overview) -> str:
    if view.indices is None:
        return "unknown"
    hidden = f" ({view.hidden_indices:,} hidden)" if view.hidden_indices else ""
    if view.docs is None:
        return f"{view.indices:,}{hidden}, contents unknown"
    contents = f"{count(view.docs, 'document')}, {show_size(view.size_bytes)}"
    if view.counts_are_partial:
        contents = f"at least {contents}"
    return f"{view.indices:,}{hidden}, {contents}"


def _snapshot_fact(view: Overview) -> str:
    if newest := view.newest_snapshot:
        age = show_duration(timedelta(seconds=newest.age_seconds or 0))
        return f"{newest.name}, {newest.state}, {age} old"
    if view.snapshots is None:
        return "unknown"
    return f"{view.snapshots:,}, without dates" if view.snapshots else "none"


def _disk_use(disk: DiskUse) -> str:
    state = f", past {disk.past}" if disk.past else ""
    return f"{disk.used_percent:.0f}% {inline(disk.node)}, {show_size(disk.free_bytes)} free{state}"


def _closing(report: Report) -> list[str]:
    lines = []
    if report.ignored:
        ids = [finding.id for finding in report.ignored]
        lines.append(f"Ignored by the config: {count(len(ids), 'finding')} ({some(ids)}).")
    if report.not_available:
        lines.append(f"Not available on this server: {', '.join(report.not_available)}.")
    return lines


def _field(label: str, text: str, indent: str = "") -> None:
    output.say(output.wrap(" ".join(text.splitlines()), sys.stdout, f"{indent}{label:<9}"))


def show_finding(finding: ReportedFinding) -> None:
    output.say(f"{finding.severity.upper()} {finding.id}", COLORS[finding.severity], bold=True)
    output.say(output.wrap(" ".join(finding.summary.splitlines()), sys.stdout, "  "), bold=True)
    _field("Cause", finding.cause, "  ")
    if finding.resources:
        _field("Affects", some(finding.resources, 4), "  ")
    for line in finding.fix:
        # A command stays on one line, to be pasted.
        if len(line) > LONGEST_FIX:
            host_option = line[line.rfind(" --host") :]
            line = f"eskit health fix {finding.id}{host_option}"
        output.say(f"  {'Fix':<9}{line}")
    if finding.advice:
        _field("Advice", finding.advice, "  ")


def show_report(report: Report) -> None:
    output.say(output.wrap(f"{report.host} {_verdict(report)}", sys.stdout), COLORS[report.status], bold=True)
    for label, text in _facts(report.overview).items():
        _field(label, text)
    disks = report.overview.disks
    for place, disk in enumerate(disks[:DISKS_SHOWN]):
        filled = round(BAR * disk.used_percent / 100)
        full, empty = "█░" if "utf" in sys.stdout.encoding.lower() else "#."
        color = {None: None, "low": "yellow"}.get(disk.past, "red")
        label = "Disk" if place == 0 else ""
        bar = (full * filled).ljust(BAR, empty)
        output.say(f"{label:<9}{bar} {_disk_use(disk)}", color)
    if len(disks) > DISKS_SHOWN:
        _field("", f"and {len(disks) - DISKS_SHOWN} emptier (eskit node list)")
    for finding in report.findings:
        output.say()
        show_finding(finding)
    if closing := _closing(report):
        output.say("\n" + "\n".join(output.wrap(line, sys.stdout) for line in closing))


def markdown_text(text: str) -> str:
    """Text that a Markdown renderer shows as it is."""
    return re.sub(
        r"([\\`*\[\]<>|~&#!$]|(?<![^\W_])_|_(?![^\W_])|(?<=\w):(?=//))", r"\\\1", " ".join(text.split())
    )


def fenced(text: str, language: str = "") -> str:
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(longest_run + 1, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def as_markdown(report: Report) -> str:
    lines = [f"# Health of {markdown_text(report.host)}", "", f"**{_verdict(report)}**", ""]
    facts = [("Captured", show_time(report.captured_at)), *_facts(report.overview).items()]
    facts += [("Disk", _disk_use(disk)) for disk in report.overview.disks]
    lines += [f"- {label}: {markdown_text(text)}" for label, text in facts]
    for finding in report.findings:
        lines += ["", f"## {finding.severity.capitalize()}: {markdown_text(finding.summary)}", ""]
        parts = {"Cause": finding.cause, "Affects": some(finding.resources, 50), "Advice": finding.advice}
        lines.append(f"- Id: `{finding.id}`")
        lines += [f"- {label}: {markdown_text(text)}" for label, text in parts.items() if text]
        if finding.fix:
            lines += ["", "Fix:", "", fenced("\n".join(finding.fix), "sh")]
        if finding.evidence:
            lines += ["", "Evidence:", "", fenced(to_json(finding.evidence, indent=2), "json")]
    return "\n".join([*lines, *(f"\n{markdown_text(line)}" for line in _closing(report))])


def view(
    invocation: Invocation,
    *,
    fail_on: Annotated[
        Literal["warning", "critical"] | None, "Exit 5 on a finding this bad. Unknown counts as a warning."
    ] = None,
    markdown: Annotated[bool, "Print Markdown, for a ticket."] = False,
    prometheus: Annotated[
        bool, "Print Prometheus metrics. A host that is down is one, and no error."
    ] = False,
) -> int:
    options = invocation.options
    if markdown and options.json:
        raise UsageError("--json and --markdown cannot be combined.", "Choose one.")
    if prometheus:
        if markdown or options.json:
            raise UsageError("--prometheus cannot be combined with --json or --markdown.", "Choose one.")
        from eskit.cli.render.prometheus import show_metrics

        # A collector's script keeps the file only after exit code 0, and bad news must replace the old.
        codes = [_exit_code(one, fail_on) if one else THRESHOLD_MET for one in show_metrics(invocation)]
        return max(codes) if fail_on else 0
    if options.many_hosts:
        from eskit.cli.framework import fleet
        from eskit.cli.render.fleet_report import show_reports

        answers = show_reports(fleet.ask_each(invocation), options, markdown)
        return max(_exit_code(one.result, fail_on) if one.result else one.exit_code for one in answers)
    result = invocation.run()
    if options.json:
        output.say_json(result)
    elif markdown:
        output.say(as_markdown(result))
    else:
        show_report(result)
    return _exit_code(result, fail_on)


def _exit_code(report: Report, fail_on: str | None) -> int:
    # A cluster that does not report its status, as when it has no master, meets every threshold.
    blind = report.cluster_status is None and any(found.severity == "unknown" for found in report.findings)
    if report.status in _FAILS[fail_on] or (fail_on and blind):
        return THRESHOLD_MET
    # If the indices could not be read either, nothing was checked, and exit code 0 would look healthy.
    return EskitError.exit_code if blind and report.overview.indices is None else 0
