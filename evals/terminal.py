"""Running eskit in this process, with a scripted operator at the keyboard."""

import io
import os
import re
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

from eskit.base.errors import INTERRUPTED
from eskit.cli.main import run

QUESTION = re.compile(r"Your answer: \Z")
CONFIRMATION = re.compile(r"(?:\[y/N\]|\((\S+)\) to confirm:) \Z")


class Terminal(io.StringIO):
    """The screen and the keyboard. `confirm()` says whether to agree to a plan, and `says` answers a question."""

    encoding = "utf-8"

    def __init__(self, confirm, says):
        super().__init__()
        self._confirm, self._says = confirm, says

    def isatty(self):
        return True

    def fileno(self):
        return self._device

    def readline(self):
        if asked := CONFIRMATION.search(self.getvalue()):
            typed = (asked[1] or "y") if self._confirm() else "n"
        else:
            assert QUESTION.search(self.getvalue()), f"an unknown prompt: {self.getvalue()[-200:]}"
            typed = self._says
        self.write(f"{typed}\n")
        return f"{typed}\n"

    def eskit(self, arguments, folder):
        """The exit code. History, transcripts and the cache go to `folder`."""
        own = {"XDG_STATE_HOME": str(folder / "state"), "XDG_CACHE_HOME": str(folder / "cache")}
        other_end, self._device = os.openpty()
        try:
            with (
                patch.dict(os.environ, own, TERM="dumb"),
                patch("sys.stdin", self),
                redirect_stdout(self),
                redirect_stderr(self),
            ):
                code = run(arguments)
        finally:
            os.close(other_end)
            os.close(self._device)
        if code == INTERRUPTED:
            raise KeyboardInterrupt
        return code
