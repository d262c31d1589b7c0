"""The lines of a log file, plain or gzipped."""

import codecs
import gzip
import io
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from eskit.base.errors import EskitError
from eskit.logs.files import LogFile
from eskit.logs.limits import ALWAYS_UNPACKED, LONGEST_LINE, MOST_EXPANSION

_GZIP = b"\x1f\x8b"
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # what PowerShell's `>` writes
_TAR = slice(257, 262)


def lines_of(file: LogFile) -> Iterator[str]:
    """A line that is too long comes cut."""
    allowed = max(ALWAYS_UNPACKED, MOST_EXPANSION * file.packed_bytes)
    is_rest_of_line = False
    with ExitStack() as stack:
        text = _as_text(stack.enter_context(file.open()), stack)
        while line := text.readline(LONGEST_LINE):
            allowed -= len(line)
            if allowed < 0:
                raise EskitError(f"It unpacks to over {MOST_EXPANSION} times its size. Unpack it first.")
            if not is_rest_of_line:
                yield line
            is_rest_of_line = line[-1] != "\n"


def _as_text(stream: Any, stack: ExitStack) -> io.TextIOWrapper:
    if stream.peek(2).startswith(_GZIP):
        stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
    start = stream.peek(_TAR.stop)
    if start[_TAR] == b"ustar":
        raise EskitError("It is a tar archive. Unpack it first.")
    encoding = "utf-16" if start.startswith(_UTF_16) else "utf-8-sig"
    return stack.enter_context(io.TextIOWrapper(stream, encoding, errors="replace"))
