"""A watch's events, a line for each."""

from collections.abc import Iterable

from eskit.base.text import inline
from eskit.cli.framework.invocation import Invocation
from eskit.cli.render import output
from eskit.cli.render.report import COLORS
from eskit.watch.events import Event


def color_of(event: Event) -> str:
    return COLORS["ok" if event.event == "cleared" else event.finding.severity]


def line_of(event: Event) -> str:
    parts = [f"{event.at:%Y-%m-%dT%H:%M:%SZ} {event.host} {event.headline}"]
    if event.event != "cleared":
        parts.append(f"Cause: {event.finding.cause}")
        parts += [f"Fix: {line}" for line in event.finding.fix]
    return inline(" | ".join(parts))


def show_events(events: Iterable[Event]) -> None:
    for event in events:
        output.say(line_of(event), color_of(event))


def view(invocation: Invocation) -> int:
    events = invocation.run()
    if invocation.options.json:
        output.say_json(events)
    else:
        show_events(events)
        if not events:
            output.remark("No event is on record.")
    for note in events.notes:
        output.remark(note)
    code: int = events.exit_code
    return code
