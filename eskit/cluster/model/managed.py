"""Where one index stands in its life, whichever system manages it."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from eskit.base.errors import EskitError
from eskit.base.secrets import redact
from eskit.base.text import one_line

ILM, ISM, STREAM = "ILM", "ISM", "data stream lifecycle"
NO_SUCH_POLICY = re.compile(r"^policy \[.*\] does not exist|^Fail(ed)? to load policy")


@dataclass(frozen=True, slots=True)
class Managed:
    index: str
    system: str
    policy: str  # under data stream lifecycle, the stream
    phase: str | None = None  # ISM calls it the state
    action: str | None = None
    step: str | None = None  # after a failure, the one that failed
    failed: bool | None = False  # None: unknown
    halted: bool = False  # it rests in the error, which is the only state that the server takes a retry in
    retrying: bool = False  # ILM has left the error to run the failed step again
    policy_missing: bool = False
    paused_by: str = ""  # the setting that makes the server pass over it
    odd: bool = False  # the server's entry for it has an unexpected form
    message: str = ""  # the server's words for the failure, or for what it waits for
    retries: int | None = None
    aged_from: datetime | None = None  # ILM's lifecycle date, ISM's creation date, a stream's rollover date
    phase_since: datetime | None = None
    step_since: datetime | None = None
    rolled_over: bool = False  # only ISM says
    finished: bool = False  # ISM has ended the policy, and will not look at the index again
    own_policy: dict[str, Any] | None = None  # ISM keeps an index on the version that it started with


@dataclass(frozen=True)
class ManagedIndices:
    indices: dict[str, Managed]
    unlisted: int = 0  # ISM lists at most 10,000
    gaps: list[str] = field(default_factory=list)  # why other indices may be managed too
    errors_unread: EskitError | None = None  # why the errors of data stream lifecycle are unknown


def odd_entry(name: str, system: str, policy: object) -> Managed:
    return Managed(name, system, policy if isinstance(policy, str) else "unknown", failed=None, odd=True)


def reason_in(text: str) -> str:
    """Elasticsearch keeps some errors as JSON inside a string, with a stack trace, and may cut that short."""
    reasons = re.findall(r'"reason"\s*:\s*"((?:[^"\\]|\\.)*)', text)
    return one_line(redact(": ".join(dict.fromkeys(reasons)).replace('\\"', '"') or text))
