"""A run on disk: a line of JSON for each event, written before eskit goes on."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from eskit.agent.conversation import Conversation
from eskit.agent.events import EVENT_IDS, Decided, Drafted, Event
from eskit.agent.model import Block
from eskit.agent.tools.toolbox import ToolCall
from eskit.base import files
from eskit.base.data import fields_of, to_json
from eskit.base.errors import EskitError, NotFound
from eskit.changes.gate import Decision, Proposal
from eskit.changes.plan import Call, Plan, Risk

FORMAT = 1


@dataclass(frozen=True)
class Header:
    """The first line keeps the prompt and the tools: a conversation can go on only with the same."""

    at: datetime
    model: str
    host: str | None
    system: str
    tools: list[Block]
    read_only: bool = False
    chat: bool = False
    parent: str | None = None  # the transcript of the loop that handed its question on


@dataclass(frozen=True)
class StoredConversation:
    """A transcript, read."""

    id: str
    start: Header
    events: list[tuple[datetime, Event]]
    conversation: Conversation


@dataclass(frozen=True)
class Transcript:
    path: Path

    @classmethod
    def begin(
        cls,
        conversation: Conversation,
        model: str,
        host: str | None,
        *,
        read_only: bool = False,
        chat: bool = False,
        parent: str | None = None,
    ) -> "Transcript":
        path = _folder() / f"{conversation.id}.jsonl"
        start = Header(
            datetime.now(UTC), model, host, conversation.system, conversation.tools, read_only, chat, parent
        )
        with files.replacing(path) as file:  # half a first line would be a transcript that nobody can read
            file.write(to_json({"version": FORMAT, "event": "started"} | fields_of(start)).encode() + b"\n")
        return cls(path)

    @property
    def id(self) -> str:
        return self.path.stem

    def note(self, event: Event) -> None:
        if isinstance(event, Drafted):
            return
        record = {"event": EVENT_IDS[type(event)], "at": datetime.now(UTC)}
        files.append_record(self.path, record | fields_of(event))

    def read(self) -> StoredConversation:
        kinds = {id: kind for kind, id in EVENT_IDS.items()}
        try:
            first, *rest = files.read_records(self.path) or [{}]
            files.check_format(self.path, first["version"], FORMAT)
            start: Header = _parse(Header, first)
            events = [(_parse(datetime, r["at"]), _event(kinds[r["event"]], r)) for r in rest]
            conversation = Conversation(start.system, start.tools, id=self.id)
            for _, event in events:
                conversation.apply(event)
        except (ValidationError, KeyError, TypeError, ValueError):
            hint = "Move it out of its folder. `eskit history` shows what was changed."
            raise EskitError(f"The transcript {self.path} is damaged.", hint) from None
        return StoredConversation(self.id, start, events, conversation)


def lock_transcript(id: str) -> AbstractContextManager[None]:
    """Keep other processes from adding to a transcript. The lock ends with its process, however that ends."""
    return files.locked(files.state_dir() / "locks" / f"transcript {id}", wait_seconds=0)


def transcripts() -> Iterator[Transcript]:
    """Newest first."""
    return map(Transcript, sorted(_folder().glob("*.jsonl"), reverse=True))


def find(id: str) -> Transcript:
    """By its id, the end of its id, or its file's path."""
    end = Path(id).name.removesuffix(".jsonl")
    found = [transcript for transcript in transcripts() if end and transcript.id.endswith(end)]
    if len(found) != 1:
        problem = "More than one transcript has" if found else "No transcript has"
        raise NotFound(f"{problem} the id '{id}'.", "`eskit transcript list` shows them.")
    return found[0]


def latest(host: str | None = None) -> Transcript:
    """The one that was written to last, and is no child's."""
    for transcript in sorted(transcripts(), key=lambda t: t.path.stat().st_mtime_ns, reverse=True):
        start = transcript.read().start
        if host in (None, start.host) and not start.parent:
            return transcript
    whose = f" for host {host}" if host else ""
    raise NotFound(f"There is no transcript{whose} yet.", "`eskit ai` starts one.")


def _folder() -> Path:
    return files.state_dir() / "transcripts"


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _parse(kind: Any, value: Any) -> Any:
    return _adapter(kind).validate_python(value)


def _event(kind: type, record: dict[str, Any]) -> Any:
    if kind is not Decided:
        return _parse(kind, record)
    shown = record["proposal"]
    typed = {key: _parse(kind, shown[key]) for key, kind in (("call", Call), ("risk", Risk), ("plan", Plan))}
    # With no reader, it can be shown and compared, and never committed.
    proposal = Proposal(**shown | typed | {"_reader": None, "_change": None})
    return Decided(_parse(ToolCall, record["call"]), proposal, _parse(Decision, record["decision"]))
