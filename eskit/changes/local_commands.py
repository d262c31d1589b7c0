"""Running a step's command on this machine, at most once.

The command outlives eskit, since ending it between its stop and its start would leave a node down. So a shell
around it keeps the record: it holds a locked file, and writes into it its process id and then the exit code.
"""

import os
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from eskit.base import files
from eskit.base.errors import EskitError
from eskit.base.sealing import seal_whole, unseal
from eskit.base.secrets import mask_pasted
from eskit.changes.conditions import Verdict
from eskit.changes.plan import LocalCommand

_RECORDER = 'echo $$; /bin/sh -c "$1" >&2; echo $?'
_PROGRAM = re.compile(r"\s*([\w./~-]+)(\s|$)")
OUTPUT_BYTES = 4000
OUTPUT_LINES = 10


def local_command(line: str) -> LocalCommand:
    """Any word of a line may be a password, so the history shows only its program."""
    program = _PROGRAM.match(line)
    return LocalCommand(seal_whole(line, f"{program[1]} " if program else ""), str(Path.cwd()))


@dataclass(frozen=True)
class CommandRun:
    """The run of one step's command, by this eskit or an earlier one."""

    change: str
    step: str

    @property
    def _record(self) -> Path:
        return files.state_dir() / "commands" / f"{self.change}-{self.step}.status"

    @property
    def _output(self) -> Path:
        return self._record.with_suffix(".log")

    def prepare(self) -> None:
        """Before the journal says that it starts: only an empty record proves that it did not."""
        for path in (self._record, self._output):
            with files.replacing(path):
                pass

    def start(self, command: LocalCommand) -> None:
        import fcntl
        import subprocess

        try:
            with self._record.open("ab") as record, self._output.open("ab") as output:
                fcntl.flock(record, fcntl.LOCK_EX)
                process = subprocess.Popen(
                    ["/bin/sh", "-c", _RECORDER, "eskit", unseal(command.line)],
                    stdin=subprocess.DEVNULL,
                    stdout=record,
                    stderr=output,
                    cwd=command.folder,
                    start_new_session=True,
                )
        except OSError as error:
            raise EskitError(f"The command did not start: {error.strerror} ({error.filename}).") from None
        threading.Thread(target=process.wait, daemon=True).start()

    def _read(self) -> tuple[bool, list[str] | None]:
        """Whether it is running, and the lines of its record, if that is still there."""
        import fcntl

        try:
            with self._record.open() as record:
                try:
                    fcntl.flock(record, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return True, record.read().split()
                return False, record.read().split()
        except OSError:
            return False, None

    @property
    def never_started(self) -> bool:
        return self._read() == (False, [])

    def wait(self, seconds: float, progress: Callable[[Verdict], None]) -> Verdict:
        """`done` unless it failed or still runs. If its exit code is lost, the step's check has to tell."""
        deadline = time.monotonic() + seconds
        while True:
            is_running, lines = self._read()
            if not is_running:
                break
            if time.monotonic() > deadline:
                group = f" (`kill -- -{lines[0]}` does)" if lines else ""
                detail = f"The command still runs after {seconds:g} s, and eskit does not end it{group}."
                return Verdict("working", f"{detail} Its output is in {self._output}.")
            progress(Verdict("working", "The command is running."))
            time.sleep(0.1)
        if lines and lines[1:] not in ([], ["0"]):
            return Verdict("failed", f"The command exited with {lines[1]}. Its output is in {self._output}.")
        return Verdict("done")

    def last_output(self) -> str:
        try:
            with self._output.open("rb") as output:
                output.seek(max(output.seek(0, os.SEEK_END) - OUTPUT_BYTES, 0))
                lines = output.read(OUTPUT_BYTES).decode(errors="replace").strip().splitlines()
        except OSError:
            return ""
        return mask_pasted("\n".join(lines[-OUTPUT_LINES:]))

    def discard_output(self) -> None:
        self._output.unlink(missing_ok=True)
