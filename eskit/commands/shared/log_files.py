"""What the log commands share: which files to read, and how."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Annotated
from zoneinfo import ZoneInfo

from eskit.base.errors import UsageError
from eskit.base.units import parse_moment
from eskit.logs.reading import Logs
from eskit.registry.caller import Caller
from eskit.registry.parameters import GIVEN_PATH, LOCAL_FILE, ONE_OR_MORE

LogPaths = Annotated[
    Sequence[str], "Log files, folders of them, or bundles.", LOCAL_FILE, GIVEN_PATH, ONE_OR_MORE
]
Since = Annotated[
    str | None, "Only events since then: a length such as 2h, or a time such as 2025-04-11T12:00Z."
]
Timezone = Annotated[
    str | None,
    "The zone of plain logs, such as Asia/Tokyo or +09:00, where no JSON log shows it. Default: UTC.",
]


def open_logs(caller: Caller, paths: Sequence[str], since: str | None, timezone: str | None) -> Logs:
    bundle = caller.find_host(caller.host).bundle if caller.host else None
    if bundle:
        paths = [*paths, str(bundle)]
    if not paths or not all(paths):
        raise UsageError("No log was named.", "Give log files, a folder of them, or --bundle FILE.")
    return Logs(paths, _zone(timezone) if timezone else None, parse_moment(since) if since else None)


def warn_of_gaps(caller: Caller, logs: Logs) -> None:
    for problem in logs.problems:
        caller.warn(f"{problem.file}: {problem.problem}")
    for note in logs.notes:
        caller.warn(note)


def _zone(name: str) -> tzinfo | None:
    with suppress(ValueError):
        return datetime.strptime(name, "%z").tzinfo
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise UsageError(f"'{name}' is not a time zone.", "Give one such as Asia/Tokyo or +09:00.") from None
