"""The live screen of a watch."""

import sys
import textwrap
import time
from collections import deque
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from eskit.base.text import count, inline, some
from eskit.base.units import show_duration, show_size
from eskit.cli.render import output
from eskit.cli.render.report import COLORS, tally
from eskit.cli.render.watch_events import color_of
from eskit.watch import record
from eskit.watch.events import Event, fix_by_id
from eskit.watch.rates import KEPT_RATES
from eskit.watch.status import Status, Update

KEPT_EVENTS = 50
KEPT_NOTICES = 3
MOST_DETAILED = 5  # findings with their cause and fix, when not all fit
FEWEST_EVENT_LINES = 7  # older events give way to a cause in full
REDRAW_SECONDS = 0.5
Section = list[Text]  # a heading, then its rows


class Screen:
    def __init__(self) -> None:
        self._console = Console(no_color=not output.has_color(sys.stdout), highlight=False)
        self._live = Live(console=self._console, screen=True, auto_refresh=False, redirect_stdout=False)
        self._hosts: list[Status] = []
        self._events: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self._notices: deque[str] = deque(maxlen=KEPT_NOTICES)
        self._drawn_at = 0.0
        self._started = datetime.now(UTC).replace(microsecond=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """The last frame stays, since the terminal forgets the live one."""
        self._live.stop()
        if any(status.rounds for status in self._hosts):
            self._console.print(self._frame(sys.maxsize))

    def show(self, update: Update) -> None:
        if not self._hosts:
            until = self._started - timedelta(seconds=1)
            past = [
                event for status in update.hosts for event in record.read(status.host, until=until).events
            ]
            self._events.extend(sorted(past, key=lambda event: event.at))
            output.remark(f"Reading {some(status.host for status in update.hosts)}. Ctrl-C ends the watch.")
        self._hosts = update.hosts
        self._events.extend(update.events)
        if update.notice:
            self._notices.append(f"{datetime.now(UTC):%H:%M:%S} {update.notice}")
        if not any(status.rounds for status in self._hosts):
            return  # until then, ssh or a secret's command may be asking something
        self._live.start()
        if update.events or time.monotonic() - self._drawn_at >= REDRAW_SECONDS:
            self._drawn_at = time.monotonic()
            self._live.update(self._frame(self._console.height), refresh=True)

    def _frame(self, height: int) -> Group:
        return Group(*frame(self._hosts, self._events, self._notices, self._console.width, height))


def frame(
    hosts: Sequence[Status], events: Sequence[Event], notices: Sequence[str], width: int, height: int
) -> list[Text]:
    """At most `height` lines. On a short screen, findings and events keep their room the longest."""
    width_of_host = max(len(status.host) for status in hosts) + 2 if len(hosts) > 1 else 0

    def label(host: str) -> str:
        return host.ljust(width_of_host) if width_of_host else ""

    verdicts = [_verdict(status, width_of_host) for status in sorted(hosts, key=_is_quiet)]
    top = _cut(verdicts, max(height // 3, 1))
    sections = {
        "findings": _findings(hosts, width_of_host, width, detailed=height),
        "events": [
            _line("EVENTS (UTC)", "bold"),
            *(_event(one, label(one.host)) for one in reversed(events)),
        ],
        "notices": [_line("NOTICES", "bold"), *map(_line, reversed(notices))],
        "nodes": _nodes(hosts, width_of_host, width),
        "indices": _indices(hosts, width_of_host, width),
    }
    room = _share(sections, height - len(top))
    if room["findings"] < len(sections["findings"]):
        for detailed in range(MOST_DETAILED, -1, -1):
            sections["findings"] = _findings(hosts, width_of_host, width, detailed)
            room = _share(sections, height - len(top))
            if room["findings"] == len(sections["findings"]):
                break
    spare = height - len(top) - sum(lines + 1 for lines in room.values() if lines)
    whole = _findings(hosts, width_of_host, width, detailed=height, wraps=True)
    if room["findings"] and len(whole) <= room["findings"] + spare + max(
        room["events"] - FEWEST_EVENT_LINES, 0
    ):
        room["events"] -= max(len(whole) - room["findings"] - spare, 0)
        sections["findings"], room["findings"] = whole, len(whole)
    lines = top
    for name in ("nodes", "indices", "findings", "events", "notices"):
        if room[name]:
            heading, *rows = sections[name]
            shown = rows[: room[name] - 1] if name in ("events", "notices") else _cut(rows, room[name] - 1)
            lines += [_line(""), heading, *shown]
    return lines


def _share(sections: dict[str, Section], height: int) -> dict[str, int]:
    """The lines for each section. In their order, each gets a few; then findings get all; then the rest."""
    room = dict.fromkeys(sections, 0)
    turns = [*((name, 4) for name in sections), ("findings", height)]
    turns += [(name, most) for most in (7, 12, height) for name in sections]
    for name, most in turns:
        blank = 0 if room[name] else 1
        lines = min(len(sections[name]), most, room[name] + height - blank)
        if lines > max(room[name], 1):
            height -= lines - room[name] + blank
            room[name] = lines
    return room


def _cut(rows: list[Text], room: int) -> list[Text]:
    if len(rows) <= room or room == 1:
        return rows[:room]
    return [*rows[: room - 1], _line(f"and {len(rows) - room + 1} more", "dim")]


def _line(text: str, style: str = "") -> Text:
    return Text(inline(text).expandtabs(1), style, no_wrap=True, overflow="ellipsis")


def _cell(text: str, width: int) -> str:
    if not width:
        return ""
    cell = _line(text)
    cell.truncate(width, overflow="ellipsis", pad=True)
    return cell.plain


def _is_quiet(status: Status) -> bool:
    return not status.tracked and not status.is_stale


def _verdict(status: Status, width_of_host: int) -> Text:
    host = f"{status.host} ".ljust(width_of_host)
    if not status.rounds:
        return _line(f"{host}is being read")
    age = show_duration(datetime.now(UTC) - status.read_at) if status.read_at else None
    if status.error:
        return _line(f"{host}UNREACHABLE; " + (f"last read {age} ago" if age else "not read yet"), "bold red")
    findings = [one.finding for one in status.tracked]
    worst = findings[0].severity if findings else "ok"
    word, color = ("STALE", "magenta") if status.is_stale else (worst.upper(), COLORS[worst])
    parts = [f"{word}: {tally(findings)}", status.health.status if status.health else "status unknown"]
    parts.append(f"read {age} ago")
    if status.backoff > 1:
        parts.append(f"slow, so {status.backoff}x less often")
    if status.undelivered:
        parts.append(f"{count(status.undelivered, 'message')} to post")
    return _line(host + "; ".join(parts), f"bold {color}")


def _nodes(hosts: Sequence[Status], width_of_host: int, width: int) -> Section:
    nodes = [(status.host, node) for status in hosts for node in status.nodes]
    nodes.sort(key=lambda pair: -max(pair[1].disk_used_percent or 0, pair[1].heap_used_percent or 0))
    room = max(min(max((len(node.name) for _, node in nodes), default=0), width - width_of_host - 30), 5)

    def row(host: str, name: str, cpu: str, heap: str, disk: str, free: str) -> str:
        return f"{_cell(host, width_of_host)}{_cell(name, room)} {cpu:>5} {heap:>5} {disk:>5} {free:>10}"

    section = [_line(row("HOST", "NODE", "CPU", "HEAP", "DISK", "FREE"), "bold")]
    for host, node in nodes:
        shares = (node.cpu_percent("os"), node.heap_used_percent, node.disk_used_percent)
        cpu, heap, disk = ("-" if share is None else f"{share:.0f}%" for share in shares)
        section.append(_line(row(host, node.name, cpu, heap, disk, show_size(node.disk_free_bytes))))
    return section


def _indices(hosts: Sequence[Status], width_of_host: int, width: int) -> Section:
    busiest = [(status.host, busy) for status in hosts for busy in status.busiest or ()]
    busiest.sort(key=lambda pair: -pair[1].searches[-1] - pair[1].writes[-1])
    if not busiest:
        is_known = any(status.busiest is not None for status in hosts)
        return [
            _line("BUSIEST INDICES", "bold"),
            _line("None is busy." if is_known else "No rates yet.", "dim"),
        ]
    spark = min(width // 8, KEPT_RATES)
    longest = max(len(busy.name) for _, busy in busiest)
    room = max(min(longest, width - width_of_host - 2 * spark - 24), 13)

    def row(host: str, name: str, searches: str, first: str, writes: str, second: str) -> str:
        rates = f"{searches:>10} {first:<{spark}} {writes:>10} {second}"
        return f"{_cell(host, width_of_host)}{_cell(name, room)} {rates}".rstrip()

    section = [_line(row("HOST", "BUSIEST INDEX", "SEARCHES/S", "", "WRITES/S", ""), "bold")]
    for host, busy in busiest:
        searches = f"{busy.searches[-1]:,.1f}", sparkline(busy.searches[-spark:])
        writes = f"{busy.writes[-1]:,.1f}", sparkline(busy.writes[-spark:])
        section.append(_line(row(host, busy.name, *searches, *writes)))
    return section


def sparkline(rates: Sequence[float]) -> str:
    bars = "▁▂▃▄▅▆▇█" if "utf" in sys.stdout.encoding.lower() else "_.:-=+*#"
    highest = max(rates) or 1
    return "".join(bars[round(rate / highest * (len(bars) - 1))] for rate in rates)


def _findings(
    hosts: Sequence[Status], width_of_host: int, width: int, detailed: int, wraps: bool = False
) -> Section:
    """So many of the worst have their cause and fix."""

    def lines(text: str, style: str = "") -> list[Text]:
        parts = (
            textwrap.wrap(inline(text), width, subsequent_indent=" " * 9, break_on_hyphens=False)
            if wraps
            else [text]
        )
        return [_line(part, style) for part in parts]

    tracked = [(status.host, one) for status in hosts for one in status.tracked]
    tracked.sort(key=lambda pair: list(COLORS).index(pair[1].finding.severity))
    section = [_line("OPEN FINDINGS", "bold")]
    for place, (host, one) in enumerate(tracked):
        found = one.finding
        age = show_duration(datetime.now(UTC) - one.since)
        state = "going" if one.missed else age if one.told else "new"
        text = f"{_cell(host, width_of_host)}{found.severity.upper()} {found.id} ({state}): {found.summary}"
        section += lines(text, COLORS[found.severity])
        if place < detailed:
            section += lines(f"  Cause  {found.cause}")
            section += _fix_lines(found.id, host, found.fix, width)
            if found.advice and not found.fix:
                section += lines(f"  Advice {found.advice}")
    return section


def _fix_lines(id: str, host: str, fix: list[str], width: int) -> Iterator[Text]:
    """A command that is cut short could be pasted, and do something else."""
    fits = all(_line(f"  Fix    {line}").cell_len <= width for line in fix)
    for line in fix if fits else [fix_by_id(id, host)]:
        yield _line(f"  Fix    {line}")


def _event(event: Event, label: str) -> Text:
    is_today = event.at.date() == datetime.now(UTC).date()
    at = f"{event.at:%H:%M:%S}" if is_today else f"{event.at:%m-%d %H:%M}"
    return _line(f"{at} {label}{event.headline}", color_of(event))
