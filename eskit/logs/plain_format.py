"""A line of a plain log: `[time][LEVEL][logger] [node] message`."""

import re
from datetime import datetime

from eskit.logs.events import Message, SlowEntry
from eskit.logs.limits import LONGEST_NAME, LONGEST_TEXT

_HEAD = re.compile(
    r"\[(?P<at>\d{4}-\d\d-\d\d[T ][\d:,.]{8,18}(?:Z|[+-][\d:]{2,5})?)\]"
    r"\[(?P<level>[A-Z]{4,11}) *\]\[(?P<logger>[^\] ]{1,255}) *\] ?(?:\[(?P<node>[^\]]{0,255})\])? *"
)
_SLOW = re.compile(
    r"(?:\[(?P<index>[^\]/]{1,255})(?P<uuid>/[^\]]*)?\](?:\[\d+\])? ?)?"
    r"took\[[^\]]*\], took_millis\[(?P<took>\d{1,12})\]"
)
_AFTER_SOURCE = re.compile(r"\](?:, id\[(?P<id>[^\]]*)\])?(?:, \w+\[[^\]]*\])*,?$")
_TAIL = 1_000  # characters, in which the fields after the source are looked for
# Elasticsearch 8 writes some events as key="value" pairs.
_PAIRS = re.compile(r'(?:[\w.]+="[^"]*" )+message="(.*?)"(?: [\w.]+="|$)')
_ORIGIN = re.compile(r"^\[[a-z-]*\] (?!setting |is )")  # 7.17 names the calling product before a deprecation
_DEPRECATION_LOGGER = re.compile(r"o\.[eo]\.d\.(?:\w\.|(?:\w+\.)*Deprecat)|org\.\w+\.deprecation\.")
_LOOK_ALIKE = re.compile(r"o\.[eo]\.d\.(?:l\.\w\.|\w\.)\w*(?:DataStream|Seed|Ec2|Gce|Azure|Discovery)")


def parse_plain(line: str) -> Message | SlowEntry | None:
    head = _HEAD.match(line)
    if not head:
        return None
    try:
        at = datetime.fromisoformat(head["at"])
    except ValueError:
        return None
    level, logger, text = head["level"], head["logger"], line[head.end() :]
    node = head["node"] or ""
    if slow := parse_slow_text(at, node, logger, text):
        return slow
    text = text[:LONGEST_TEXT]
    if pairs := _PAIRS.match(text):
        text = pairs[1]
    deprecated = is_deprecation(level, logger)
    if deprecated:
        text = _ORIGIN.sub("", text)
    return Message(at, node, level, logger.rpartition(".")[2], text, deprecated)


def is_deprecation(level: str, logger: str) -> bool:
    """Shortened, the packages `deprecation`, `discovery` and `datastreams` are all `o.e.d`."""
    if level in ("DEPRECATION", "CRITICAL"):
        return True
    return bool(_DEPRECATION_LOGGER.match(logger)) and not _LOOK_ALIKE.match(logger)


def parse_slow_text(at: datetime, node: str, logger: str, text: str) -> SlowEntry | None:
    found = _SLOW.match(text)
    if not found:
        return None
    is_search = not found["uuid"] and not logger.endswith(".index")
    entry = SlowEntry(at, node, is_search, found["index"] or "", int(found["took"]), "")
    if is_search:
        source = text.partition(" source[")[2]
        end = _AFTER_SOURCE.search(source, max(len(source) - _TAIL, 0))
        entry.source = source[: end.start()] if end else source
        if end and end["id"]:
            entry.client = end["id"][:LONGEST_NAME]
    return entry
