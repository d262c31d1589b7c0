"""The journal: one file per change, in which each request is noted before it leaves."""

import getpass
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from eskit import files
from eskit.errors import EskitError, NotFound
from eskit.plan import Call, Plan, Receipt, Risk, Step, StepResult

FORMAT = 1


@dataclass(frozen=True)
class Origin:
    """The way by which a change came."""

    front_end: str  # cli, ai, mcp or python
    tool_call: str | None = None


@dataclass(frozen=True)
class Intent:
    id: str
    started_at: datetime
    user: str
    host: str
    cluster_uuid: str | None
    origin: Origin
    call: Call
    risk: Risk
    plan: Plan


@dataclass
class Entry:
    """A change and how far it got. Steps go by number, and their reversals by `undo-` and the number."""

    intent: Intent
    sent: set[str] = field(default_factory=set)
    rejected: set[str] = field(default_factory=set)
    replies: dict[str, dict[str, Any]] = field(default_factory=dict)
    results: dict[str, StepResult] = field(default_factory=dict)
    receipt: Receipt | None = None  # None while it runs, and after a kill

    @property
    def path(self) -> Path:
        return _path(self.intent.id)

    def note(self, event: str, step: str | None = None, value: Any = None) -> None:
        record = {"event": event, "at": datetime.now(UTC), "step": step, "value": value}
        files.append_record(self.path, record)
        self._apply(record)

    def _apply(self, record: dict[str, Any]) -> None:
        step, value = record["step"], record["value"]
        match record["event"]:
            case "sending":
                self.sent.add(step)
                self.rejected.discard(step)
                self.receipt = None
            case "rejected":
                self.rejected.add(step)
            case "reply":
                self.replies[step] = value
            case "result":
                self.results[step] = value if isinstance(value, StepResult) else StepResult(**value)
            case "receipt":
                self.receipt = TypeAdapter(Receipt).validate_python(value)

    def may_have_acted(self, step: str) -> bool:
        return step in self.sent and step not in self.rejected

    @property
    def standing(self) -> dict[str, Step]:
        """The steps that may have had an effect, and were not rolled back."""
        undone = {
            key.removeprefix("undo-") for key, r in self.results.items() if "-" in key and r.status == "done"
        }
        steps = {str(number): step for number, step in enumerate(self.intent.plan.steps)}
        return {key: step for key, step in steps.items() if self.may_have_acted(key) and key not in undone}

    @property
    def unsent(self) -> list[Step]:
        """The steps whose requests are known to have had no effect yet."""
        steps = enumerate(self.intent.plan.steps)
        return [step for number, step in steps if step.request and not self.may_have_acted(str(number))]

    def require_idle(self) -> None:
        """Fail if the process that makes this change is still at it."""
        with files.locked(self.path, wait_seconds=0):
            pass


def _path(id: str) -> Path:
    return files.state_dir() / "history" / f"{id}.jsonl"


def _user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"


def begin(host: str, cluster_uuid: str | None, origin: Origin, call: Call, risk: Risk, plan: Plan) -> Entry:
    intent = Intent(files.new_id(), datetime.now(UTC), _user(), host, cluster_uuid, origin, call, risk, plan)
    files.append_record(_path(intent.id), {"version": FORMAT, "intent": intent})
    return Entry(intent)


def _read(path: Path) -> Entry | None:
    try:
        if not (records := files.read_records(path)):
            return None  # the intent never reached the disk whole, so nothing was sent
        first, *rest = records
        files.check_format(path, first["version"], FORMAT)
        entry = Entry(TypeAdapter(Intent).validate_python(first["intent"]))
        for record in rest:
            entry._apply(record)
    except (OSError, ValueError, KeyError, TypeError):
        raise EskitError(f"The history file {path} is damaged.", "Move it out of its folder.") from None
    return entry


def _paths() -> list[Path]:
    return sorted(_path("").parent.glob("*.jsonl"), reverse=True)


def entries() -> Iterator[Entry]:
    """Newest first, without those that are `unreadable`."""
    for path in _paths():
        with suppress(EskitError):
            if entry := _read(path):
                yield entry


def unreadable() -> dict[str, EskitError]:
    """What is wrong with each file that cannot be read, by its id."""
    errors = {}
    for path in _paths():
        try:
            _read(path)
        except EskitError as error:
            errors[path.stem] = error
    return errors


def load(id: str) -> Entry:
    """The change with this id, or the one whose id ends so."""
    paths = [path for path in _paths() if id and path.stem.endswith(id)]
    if len(paths) == 1 and (entry := _read(paths[0])):
        return entry
    problem = "More than one change has" if len(paths) > 1 else "No change has"
    raise NotFound(f"{problem} the id '{id}'.", "`eskit history` lists them.")


def of_tool_call(tool_call: str) -> Entry | None:
    return next((entry for entry in entries() if entry.intent.origin.tool_call == tool_call), None)
