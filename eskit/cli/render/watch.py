"""A running watch: a live screen at a terminal, and elsewhere a line for each event."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from eskit.base.data import to_json
from eskit.base.errors import INTERRUPTED
from eskit.base.units import show_time
from eskit.cli.framework.invocation import Invocation
from eskit.cli.render import output
from eskit.cli.render.watch_events import color_of, line_of

if TYPE_CHECKING:  # help starts faster without it
    from eskit.watch.status import Status, Update

BUSIEST_SHOWN = 10
EXIT_CODES = {signal.SIGINT: INTERRUPTED, signal.SIGTERM: 0}


class Stopped(BaseException):
    """A signal has asked the watch to end."""


class Lines:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._summed_up: set[str] = set()

    def show(self, update: "Update") -> None:
        if update.notice:
            output.remark(update.notice)
        for event in update.events:
            line = (
                to_json(event) if self._as_json else output.paint(line_of(event), sys.stdout, color_of(event))
            )
            # Not through `output`, which goes on when the reader has left: a watch would never end.
            print(line, flush=True)
        for status in update.hosts:
            if status.rounds and status.host not in self._summed_up:
                self._summed_up.add(status.host)
                _sum_up(status)


def _sum_up(status: "Status") -> None:
    """What an earlier watch raised is no event now, but silence would look like health."""
    for one in status.inherited:
        gone = " It was not seen in this round." if one.missed else ""
        found = one.finding
        output.remark(
            f"{status.host}: open since {show_time(one.since)}: {found.severity} {found.id}: {found.summary}.{gone}"
        )
    if not status.open:
        output.remark(f"{status.host}: no finding is open.")


@contextmanager
def _signals() -> Iterator[list[signal.Signals]]:
    """The first signal is noted, to be acted on between two writes. A second ends the process."""
    received: list[signal.Signals] = []

    def note(number: int, frame: object) -> None:
        received.append(signal.Signals(number))
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, note) for number in EXIT_CODES}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _run(invocation: Invocation, show: "Callable[[Update], None]") -> int:
    is_ending = False

    def announce(update: "Update") -> None:
        nonlocal is_ending
        show(update)
        if received and not is_ending:
            is_ending = True
            raise Stopped

    with _signals() as received, suppress(Stopped):
        invocation.run(announce)
    return EXIT_CODES[received[0]] if received else 0


def view(invocation: Invocation) -> int:
    options = invocation.options
    has_screen = output.is_rich(sys.stdout) and not (options.json or options.debug)
    top = invocation.arguments.get("top", BUSIEST_SHOWN)
    # Rates are read only for the screen.
    invocation = replace(
        invocation, arguments=invocation.arguments | {"top": top if has_screen else min(top, 0)}
    )
    if not has_screen:
        try:
            return _run(invocation, Lines(options.json).show)
        except BrokenPipeError:
            output.discard_stdout()
            return 0
    from eskit.cli.render.watch_screen import Screen

    with Screen() as screen:
        return _run(invocation, screen.show)
