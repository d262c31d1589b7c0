"""Draw the README's picture from eskit's real output in a terminal: `python -m scripts.picture`."""

import io
import os
import sys
from pathlib import Path

import pexpect
from rich.console import Console
from rich.text import Text

PICTURE = Path(__file__).parent.parent / "docs" / "report.svg"
COMMAND = "health report --host demo"
COLUMNS = 110


def draw():
    env = {"TERM": "xterm-256color", "LANG": "C.UTF-8", "PATH": os.defpath, "ESKIT_CONFIG": os.devnull}
    words = ["-m", "eskit", *COMMAND.split()]
    child = pexpect.spawn(sys.executable, words, env=env, dimensions=(50, COLUMNS), encoding="utf-8")
    # The overview and the worst finding.
    screen = "\n\n".join(child.read().replace("\r\n", "\n").split("\n\n")[:2])
    child.close()
    console = Console(record=True, width=COLUMNS + 2, file=io.StringIO(), color_system="truecolor")
    console.print(Text.from_ansi(f"$ eskit {COMMAND}\n{screen}"))
    return console.export_svg(title="eskit", unique_id="eskit")


if __name__ == "__main__":
    PICTURE.write_text(draw(), encoding="utf-8")
