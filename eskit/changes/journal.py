"""The journal: one file per change, in which each request is noted before it leaves."""

import getpass
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from eskit.base import files
from eskit.base.errors import EskitError, NotFound
from eskit.changes.cutover import Cutover
from eskit.changes.journal_files import OPEN, ends_for_good, glances, lacks, path_of, stored_ids
from eskit.changes.journal_upgrade import upgrade
from eskit.changes.local_commands import CommandRun
from eskit.changes.plan import Call, Plan, Receipt, Risk, Step, StepResult

FORMAT = 1
UNDO = "undo"  # the operation of an entry that reverses another

Damaged = dict[str, EskitError]  # what is wrong with each file that cannot be read, by its id


@dataclass(frozen=True)
class Origin:
    """The way by which a change came."""

    front_end: str  # cli, ai, mcp or python
    tool_call: str | None = None
    finding: str | None = None  # the id of the finding for which `health fix` made it

    @property
    def is_direct(self) -> bool:
        """Whether a person or their program asked for it, and no model, MCP client or finding."""
        return self.front_end in ("cli", "python") and self.tool_call is None and self.finding is None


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
    seen: dict[str, Any] = field(default_factory=dict)  # what conditions have noted for later steps
    is_stuck: bool = False  # a request's outcome stays unknown, so `resume` cannot go on
    receipt: Receipt | None = None  # None while it runs, and after a kill
    _notes: list[tuple[str, dict[str, Any]]] = field(
        default_factory=list
    )  # `seen`, by the step that noted it

    @cached_property
    def cutover(self) -> Cutover:
        return Cutover.of(self.intent.plan)

    @property
    def path(self) -> Path:
        return path_of(self.intent.id)

    @property
    def undid(self) -> str | None:
        """The id of the change that this one has undone."""
        call = self.intent.call
        finished = self.receipt is not None and self.receipt.status == "done"
        return call.arguments.get("id") if call.operation == UNDO and finished else None

    @cached_property
    def undone_by(self) -> str | None:
        """The id of the change that has undone this one."""
        id = self.intent.id
        later = [other for other in reversed(stored_ids()) if other > id]
        return next((entry.intent.id for entry in _mentioning(id, later) if entry.undid == id), None)

    def note(self, event: str, step: str | None = None, value: Any = None) -> None:
        record = {"event": event, "at": datetime.now(UTC), "step": step, "value": value}
        files.append_record(self.path, record)
        self._apply(record)

    def _apply(self, record: dict[str, Any]) -> None:
        step, value = record["step"], record["value"]
        self.cutover.follow(record)
        match record["event"]:
            case "sending":
                self.sent.add(step)
                self.rejected.discard(step)
                self.receipt = None
                self.is_stuck = False
            case "stuck":
                self.is_stuck = True
            case "rejected":
                self.rejected.add(step)
            case "seen":
                self.seen |= value
                self._notes.append((step, value))
            case "rewound":
                self._forget_cutover()
            case "reply":
                self.replies[step] = value
            case "result":
                self.results[step] = value if isinstance(value, StepResult) else StepResult(**value)
            case "receipt":
                self.receipt = _adapter(Receipt).validate_python(value)

    def _forget_cutover(self) -> None:
        for key in self.cutover.keys:
            for own in (key, f"rewind-{key}"):
                self.sent.discard(own)
                self.replies.pop(own, None)
                self.results.pop(own, None)
        self._notes = [(step, note) for step, note in self._notes if step not in self.cutover.paused]
        self.seen = {name: value for _, note in self._notes for name, value in note.items()}

    @property
    def is_amid_cutover(self) -> bool:
        keys = self.cutover.keys
        return bool(self.sent.intersection(keys)) and not self.may_have_acted(keys[-1])

    def may_have_acted(self, step: str) -> bool:
        return step in self.sent and step not in self.rejected

    @property
    def standing(self) -> dict[str, Step]:
        """The steps that may have had an effect, and were not rolled back."""
        done = [key for key, result in self.results.items() if result.status == "done"]
        undone = {key.removeprefix("undo-") for key in done if key.startswith("undo-")}
        steps = {str(number): step for number, step in enumerate(self.intent.plan.steps)}
        return {key: step for key, step in steps.items() if self.may_have_acted(key) and key not in undone}

    @property
    def cleared(self) -> set[str]:
        """The steps that a later step of the job has reversed, as it lifts a block that it set."""
        cleared, later = set(), []
        for key, step in reversed(self.standing.items()):
            if step.undo and step.undo.request in later:
                cleared.add(key)
            if step.request and key in self.results and self.results[key].status == "done":
                later.append(step.request)
        return cleared

    @property
    def unsent(self) -> list[Step]:
        """The steps whose requests are known to have had no effect yet, or are to be sent again."""
        steps = enumerate(self.intent.plan.steps)
        return [step for number, step in steps if self.is_to_send(str(number), step)]

    def is_to_send(self, key: str, step: Step) -> bool:
        if step.command:
            return not self.may_have_acted(key) or CommandRun(self.intent.id, key).never_started
        is_done = key in self.results and self.results[key].status == "done"
        if step.cutover and self.is_amid_cutover:
            return bool(step.request or step.repeats)
        if step.repeats:
            return not is_done
        lacks_reply = step.repeatable and key not in self.replies and not is_done
        return step.request is not None and (not self.may_have_acted(key) or lacks_reply)

    @property
    def so_far(self) -> dict[str, Any]:
        """What no plan could know. A condition gets each part for which it has a parameter."""
        return {
            "seen": self.seen,
            "destroyed": [name for one in self.standing.values() for name in one.destroys],
        }

    @property
    def has_done_steps_to_undo(self) -> bool:
        done = {key for key, result in self.results.items() if result.status == "done"}
        return any(step.undo for key, step in self.standing.items() if key in done)

    @property
    def start_over_advice(self) -> str:
        """For a change that cannot go on. What its earlier steps made would be in the way of a second try."""
        again = "If the change is still wanted, run the command again."
        if self.has_done_steps_to_undo:
            return f"Roll it back first, with `eskit undo {self.intent.id}`. {again}"
        return again

    @property
    def is_unfinished(self) -> bool:
        rolled_back = any(key.startswith("undo-") for key in self.sent)
        return not rolled_back and self.is_open

    @property
    def is_open(self) -> bool:
        return self.receipt is None or self.receipt.status in OPEN or self.receipt.rewound

    @property
    def is_idle(self) -> bool:
        try:
            self.require_idle()
        except EskitError:
            return False
        return True

    def require_idle(self) -> None:
        """Fail if the process that makes this change is still at it."""
        with files.locked(self.path, wait_seconds=0):
            pass


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    """Building one costs far more than reading an entry."""
    return TypeAdapter(kind)


def _user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"


def begin(host: str, cluster_uuid: str | None, origin: Origin, call: Call, risk: Risk, plan: Plan) -> Entry:
    id = files.new_id()
    if call.operation == UNDO and id < call.arguments["id"]:
        # The clock was set back. An undoing is looked for only among the ids that sort after its change.
        id = f"{call.arguments['id']}-{id[-7:]}"
    intent = Intent(id, datetime.now(UTC), _user(), host, cluster_uuid, origin, call, risk, plan)
    files.append_record(path_of(intent.id), {"version": FORMAT, "intent": intent})
    return Entry(intent)


def _read(id: str) -> Entry | None:
    path = path_of(id)
    try:
        records = files.read_records(path)
        if not records:
            return None  # the intent never reached the disk whole, so nothing was sent
        first, *rest = records
        files.check_format(path, first["version"], FORMAT)
        for step in first["intent"]["plan"]["steps"]:
            upgrade(step)
        entry = Entry(_adapter(Intent).validate_python(first["intent"]))
        for record in rest:
            entry._apply(record)
    except (OSError, ValueError, KeyError, TypeError):
        raise EskitError(f"The history file {path} is damaged.", "Move it out of its folder.") from None
    return entry


def _readable(ids: Iterable[str], damaged: Damaged | None = None) -> Iterator[Entry]:
    for id in ids:
        try:
            entry = _read(id)
        except EskitError as error:
            if damaged is not None:
                damaged[id] = error
            continue
        if entry:
            yield entry


def _candidates(host: str | None, cluster_uuid: str | None) -> Iterator[tuple[str, bytes]]:
    for id, content in glances(stored_ids()):
        if not lacks(content, host) and not lacks(content, cluster_uuid):
            yield id, content


def _is_on(entry: Entry, host: str | None, cluster_uuid: str | None) -> bool:
    return host in (None, entry.intent.host) and cluster_uuid in (None, entry.intent.cluster_uuid)


def entries(
    host: str | None = None, *, cluster_uuid: str | None = None, damaged: Damaged | None = None
) -> Iterator[Entry]:
    """The changes, or those of one host or cluster, newest first. A file is read when its turn comes.

    An undoing comes before its change, so `undone_by` costs nothing here.
    The files that were passed over as unreadable are added to `damaged`.
    """
    undoings: dict[str, str] = {}
    for entry in _readable((id for id, _ in _candidates(host, cluster_uuid)), damaged):
        if entry.undid:
            undoings[entry.undid] = entry.intent.id
        entry.undone_by = undoings.get(entry.intent.id)
        if _is_on(entry, host, cluster_uuid):
            yield entry


def open_entries(
    host: str | None = None, *, cluster_uuid: str | None = None, damaged: Damaged | None = None
) -> Iterator[Entry]:
    """As `entries`, but only those with no final receipt. The others are not parsed."""
    ids = (id for id, content in _candidates(host, cluster_uuid) if not ends_for_good(content))
    for entry in _readable(ids, damaged):
        if _is_on(entry, host, cluster_uuid) and entry.is_open:
            yield entry


def _mentioning(value: str, ids: Iterable[str]) -> Iterator[Entry]:
    return _readable(id for id, content in glances(ids) if not lacks(content, value))


def load(id: str) -> Entry:
    """The change with this id, or the one whose id ends so."""
    found = [whole for whole in stored_ids() if id and whole.endswith(id)]
    entry = _read(found[0]) if len(found) == 1 else None
    if entry:
        return entry
    problem = "More than one change has" if len(found) > 1 else "No change has"
    raise NotFound(f"{problem} the id '{id}'.", "`eskit history` lists them.")


def of_tool_call(tool_call: str) -> Entry | None:
    found = _mentioning(tool_call, stored_ids())
    return next((entry for entry in found if entry.intent.origin.tool_call == tool_call), None)
