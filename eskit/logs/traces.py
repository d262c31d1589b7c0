"""The lines of a Java stack trace, of which a message keeps the first and the root cause."""

import re

from eskit.logs.events import Message
from eskit.logs.limits import LONGEST_TEXT

_EXCEPTION = re.compile(r"(?:[\w$]+\.)+([\w$]+(?::.*|$))")
_CAUSED_BY = "Caused by: "
_JSON_START = '"stacktrace": ['


def add_trace_line(message: Message, line: str) -> bool:
    """Whether the line is part of a trace."""
    if line.startswith((" ", "\t", "at ", "... ", "Suppressed: ", "#011")):  # rsyslog writes a tab as #011
        return True
    if message.is_json and line.startswith('"'):
        add_trace_line(message, line.removeprefix(_JSON_START)[1:].rstrip(",]} ").removesuffix('"'))
        return True
    found = _EXCEPTION.match(line[:LONGEST_TEXT].removeprefix(_CAUSED_BY))
    if found and message.error:
        message.root_cause = found[1]
    elif found:
        message.error = found[1]
    return bool(found) or line.startswith(_CAUSED_BY)
