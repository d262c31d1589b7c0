"""What the commands that only wait share."""

from typing import Annotated

from eskit.base.units import parse_duration
from eskit.changes.plan import Check
from eskit.changes.waiting import Waited, watch
from eskit.cluster.readers.opening import verify_cluster_identity
from eskit.cluster.readers.reader import Reader
from eskit.registry.caller import Caller

Timeout = Annotated[str | None, "The longest to wait, such as 90s or 2h."]


def wait_until(
    caller: Caller, reader: Reader, check: Check, timeout: str | None, summary: str, come_back: str
) -> Waited:
    seconds = parse_duration(timeout).total_seconds() if timeout else None
    if not reader.live:
        seconds = 0  # a capture never changes
    try:
        with caller.waiting() as wait_options:
            verdict = watch(reader, check, None, seconds, lambda seen: wait_options.progress(summary, seen))
    except KeyboardInterrupt:
        caller.warn(f"The server goes on. {come_back}")
        raise
    status = {"working": "timeout", "absent": "unknown"}.get(verdict.state, verdict.state)
    if status != "done":
        verify_cluster_identity(reader.again())  # a host that is out of reach has an exit code of its own
    return Waited(status, verdict.detail, come_back)
