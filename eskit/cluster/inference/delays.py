"""Why the server has not moved an index on, or not deleted it when it was due."""

from datetime import datetime, timedelta

from eskit.base.units import show_duration
from eskit.cluster.model.lifecycle import read_stopped
from eskit.cluster.model.managed import STREAM, Managed
from eskit.cluster.readers.reader import Reader, optional

LATE = timedelta(hours=1)  # servers poll every 5 or 10 minutes
STALLED = timedelta(days=1)  # as Elasticsearch's own health report has it
SNAPSHOT_WAIT = timedelta(days=8)  # the snapshot policy may run weekly
# ILM's steps that wait for an age or for writes to end, and so may take any time.
_OPEN_ENDED = ("complete", "check-rollover-ready", "wait-for-indexing-complete", "check-ts-end-time-passed")


def stall_limit(one: Managed) -> timedelta:
    return SNAPSHOT_WAIT if one.step == "wait-for-snapshot" else STALLED


def is_stalled(one: Managed, now: datetime) -> bool:
    """Whether it has been far too long in a step that should end by itself."""
    if one.step in _OPEN_ENDED or one.step_since is None:
        return False
    return now - one.step_since > stall_limit(one)


def delay_of(reader: Reader, one: Managed, late: bool) -> str:
    """What holds it up, in a few words. Empty if nothing does and it is not late."""
    if one.paused_by:
        return f"{one.system} passes over it: {one.paused_by}"
    if one.failed:
        return "failing, and being retried" if one.retrying else "stuck in an error"
    stalled = is_stalled(one, reader.now)
    if not (late or stalled):
        return ""
    stopped = None if one.system == STREAM else optional(read_stopped, reader)
    if stopped:
        return f"{one.system} is stopped"
    if one.step not in (None, "complete"):
        since = f" for {show_duration(reader.now - one.step_since)}" if one.step_since else ""
        reason = f": {one.message.rstrip('.')}" if one.message else ""
        return f"waiting in {one.step}{since}{reason}"
    if one.failed is None:
        return "its errors could not be read"
    return one.message.rstrip(".") or "the server gives no reason"
