"""A run on disk: a line of JSON for each event, written before eskit goes on."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from eskit import files
from eskit.agent.conversation import Conversation
from eskit.agent.events import Event
from eskit.data import fields_of

FORMAT = 1


@dataclass(frozen=True)
class Transcript:
    path: Path

    @classmethod
    def begin(cls, conversation: Conversation, model: str, host: str | None) -> "Transcript":
        """The first line keeps the prompt and the tools: a conversation can go on only with the same."""
        path = files.state_dir() / "transcripts" / f"{files.new_id()}.jsonl"
        start = {"version": FORMAT, "event": "started", "at": datetime.now(UTC), "model": model, "host": host}
        files.append_record(path, start | {"system": conversation.system, "tools": conversation.tools})
        return cls(path)

    def note(self, event: Event) -> None:
        record = {"event": type(event).__name__.lower(), "at": datetime.now(UTC)}
        files.append_record(self.path, record | fields_of(event))
