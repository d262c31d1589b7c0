"""What Docker, Kubernetes and journald put around a log line."""

import re

from pydantic_core import from_json

_COLOR = re.compile(r"\x1b\[[\d;]{0,20}m")
_TIME = r"\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:?\d\d)"
_PREFIX = re.compile(
    rf"""
    (?: (?P<compose>[\w.-]{{1,100}}) \ +\|(?:\ |$)
      | \[(?P<pod>pod/[\w./-]{{1,200}})\][ ]
      | (?:\w{{3}}\ [\ \d]\d\ [\d:.]{{8,15}}|{_TIME})\ (?P<journal>\S{{1,100}}\ [\w.@/-]{{1,100}})(?:\[\d+\])?:(?:\ |$)
    )?
    (?:{_TIME}\ )?  # from --timestamps
    """,
    re.VERBOSE,
)
DOCKER_JSON = '{"log":'


def split_prefix(line: str) -> tuple[str, str]:
    """Which container or service wrote a line, if it says, and the line as it was written."""
    if line.startswith(DOCKER_JSON):
        try:
            return "", str(from_json(line)["log"]).rstrip()
        except ValueError:
            return "", line
    if "\x1b" in line:
        line = _COLOR.sub("", line)
    found = _PREFIX.match(line)
    assert found  # every part is optional
    return found["compose"] or found["pod"] or found["journal"] or "", line[found.end() :]
