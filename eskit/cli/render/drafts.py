"""A reply's text while it arrives. It is unchecked, so it is shown on stderr, and only at a terminal."""

import sys

from rich.console import Console, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from eskit.cli.render import output
from eskit.cli.render.quoting import BAR, fitted, quoted


class Draft:
    """Where stderr is no terminal, nothing shows."""

    def begin(self) -> None:
        """A request is under way."""

    def add(self, text: str) -> None:
        """More of its reply has come."""

    def pause(self) -> None:
        """No more will come."""

    def end(self, final: str | None = None) -> bool:
        """Take the draft back, unless it is `final` and stays on the screen; then the result is True."""
        return False


class _Redrawn(Draft):
    """The last screenful, wiped when the reply ends."""

    def __init__(self) -> None:
        self._console, self._text = Console(stderr=True), ""
        self._spinner = Spinner("dots", "Waiting for the model")
        self._live: Live | None = None

    def begin(self) -> None:
        self._text = ""
        self._live = Live(
            console=self._console,
            get_renderable=self._draw,
            transient=True,
            refresh_per_second=10,
            redirect_stdout=False,
        )
        self._live.start(refresh=True)

    def _draw(self) -> RenderableType:
        if not self._text.strip():
            return self._spinner
        # What scrolls off the top can no longer be wiped.
        rows = max(self._console.height - 3, 1)
        text = self._text.strip()[-rows * self._console.width :].replace("**", "").rstrip("*")
        lines = quoted(text, sys.stderr).split("\n")
        return Text("\n".join(lines[-rows:]), style="dim", no_wrap=True)

    def add(self, text: str) -> None:
        self._text += text

    def pause(self) -> None:
        if self._live:
            self._live.stop()
        self._live = None

    def end(self, final: str | None = None) -> bool:
        self.pause()
        return False


class _Appended(Draft):
    """A line at a time, for a terminal that takes no escape codes. It cannot be wiped, so it is disowned."""

    def __init__(self) -> None:
        self._text = ""
        self._line = ""  # the one that has not ended yet
        self._shown = 0  # rows of that line

    def add(self, text: str) -> None:
        text = text if self._text else text.lstrip()
        self._text += text
        *ended, self._line = (self._line + text).split("\n")
        for line in ended:
            self._show(line)
            self._shown = 0
        # The last word may still grow, and the last row may still take more words.
        self._show(self._line.rpartition(" ")[0], but_last=True)

    def _show(self, line: str, but_last: bool = False) -> None:
        rows = fitted(line, sys.stderr, BAR, BAR)
        for row in rows[self._shown : len(rows) - but_last]:
            output.tell(row)
            self._shown += 1

    def pause(self) -> None:
        if self._line:
            self._show(self._line)
        self._line, self._shown = "", 0

    def end(self, final: str | None = None) -> bool:
        self.pause()
        text, self._text = self._text.strip(), ""
        if text and text != final:
            output.remark("The text above was only a draft.")
        return text == final


def new_draft() -> Draft:
    if output.has_color(sys.stderr):
        return _Redrawn()
    return _Appended() if sys.stderr.isatty() else Draft()
