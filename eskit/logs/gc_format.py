"""A line of a GC log: the unified format of JDK 9 and later, or that of JDK 8."""

import re
from datetime import datetime

from eskit.logs.events import Pause

_TIME = r"\d{4}-\d\d-\d\dT[\d:.,]{8,18}[+-]\d\d:?\d\d"
_UNIFIED = re.compile(rf"\[(?:(?P<at>{_TIME})|[\d.,]+s)\](?:\[[\w ,.:+-]*\])+(?: |$)")
_PAUSE = re.compile(
    r"GC\(\d+\) (?:\w: )?Pause (?P<kind>\w+).{0,200}?"
    r"(?: \d+M->(?P<after>\d{1,9})M\((?P<heap>[1-9]\d{0,9})M\))? (?P<ms>\d{1,9}[.,]\d+)ms$"
)
_JDK_8 = re.compile(rf"(?P<at>{_TIME}): (?:[\d.,]+: )?(?:\[(?P<kind>Full GC|GC) (?!concurrent))?")
_JDK_8_DETAIL = re.compile(
    r"[ :}-]|\{?Heap|Desired survivor|(?:OpenJDK|Java HotSpot).* VM |Memory: |CommandLine flags"
)
_JDK_8_END = re.compile(r"real=(\d{1,9}[.,]\d+) secs\]")


class GcParser:
    """JDK 8 spreads a pause over several lines, so this keeps the one that has begun."""

    def __init__(self) -> None:
        self._is_jdk_8 = False
        self._begun: Pause | None = None

    def parse(self, line: str, node: str) -> Pause | bool:
        """A pause, or else whether the line belongs to a GC log."""
        try:
            return self._unified(line, node) or self._jdk_8(line, node)
        except ValueError:  # no such date
            return False

    def _unified(self, line: str, node: str) -> Pause | bool:
        head = _UNIFIED.match(line)
        if not head:
            return False
        found = _PAUSE.match(line, head.end())
        if not found:
            return True
        at = datetime.fromisoformat(head["at"]) if head["at"] else None
        percent = 100 * int(found["after"]) / int(found["heap"]) if found["heap"] else None
        return Pause(at, node, _number(found["ms"]), found["kind"] == "Full", percent)

    def _jdk_8(self, line: str, node: str) -> Pause | bool:
        head = _JDK_8.match(line)
        if not head and not (self._is_jdk_8 and _JDK_8_DETAIL.match(line)):
            return False
        self._is_jdk_8 = True
        if head and head["kind"]:
            self._begun = Pause(datetime.fromisoformat(head["at"]), node, 0, head["kind"] == "Full GC")
        end = _JDK_8_END.search(line)
        if not end or not self._begun:
            return True
        pause, self._begun = self._begun, None
        pause.took_ms = 1000 * _number(end[1])
        return pause


def _number(text: str) -> float:
    return float(text.replace(",", "."))  # the JVM follows the locale
