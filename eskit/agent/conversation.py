"""The messages that a model is sent. They only ever grow: the API rejects a history that was edited."""

from dataclasses import dataclass, field

from eskit.agent.events import (
    Called,
    Decided,
    Delegated,
    Event,
    Replied,
    Returned,
    Said,
    Seen,
    Stopped,
    Summarized,
)
from eskit.agent.model import Block, Reply
from eskit.agent.tools.offer import DELEGATE
from eskit.agent.tools.toolbox import ToolCall
from eskit.base import files
from eskit.changes.gate import Proposal
from eskit.changes.plan import Receipt

FINISHED = ("end_turn", "stop_sequence", "tool_use")


@dataclass
class Conversation:
    """All of it follows from the events, so replaying a transcript gives the same again."""

    system: str
    tools: list[Block]
    messages: list[Block] = field(default_factory=list)
    waiting: list[ToolCall] = field(default_factory=list)  # calls that have no result yet
    id: str = field(default_factory=files.new_id)
    begun: str | None = None  # the history's key for the first waiting call, once that has started
    answer: Reply | None = None  # the last reply, if nothing is left to do after it
    held: list[Said] = field(default_factory=list)  # words that must wait for the results
    changes: list[Receipt] = field(default_factory=list)
    seen: list[Seen] = field(default_factory=list)  # a summary takes nothing from this
    # These three cover the current turn, which starts when the person speaks.
    question: Said | None = None
    returned: list[Returned] = field(default_factory=list)
    declined: list[Proposal] = field(default_factory=list)
    _calls: int = 0
    _redirected: bool = False  # the person answered a plan of this reply with instructions
    _reported: bool = False  # the turn ended in a stop, which lists its changes

    def apply(self, event: Event) -> None:
        match event:
            case Said():
                self.answer = None
                self.held.append(event)
                if not event.by_eskit:
                    # With no tools, it only sums up, and the context is other models' words.
                    self.seen.append(Seen("", event.for_model if self.tools else event.text))
                    unreported_changes = [r for r in self.returned if r.result.receipt and not self._reported]
                    self.question = event
                    self.returned = unreported_changes
                    self.declined = []
            case Replied(reply, kept=True):
                self.messages.append({"role": "assistant", "content": reply.content})
                self.waiting = reply.calls
                self._redirected = False
                is_answer = reply.text and not reply.calls and reply.stop_reason in FINISHED
                self.answer = reply if is_answer else None
            case Called(call) if not self.begun:
                # A local model may give every call the same id.
                self._calls += 1
                self.begun = f"{self.id}/{self._calls}/{call.id}"
            case Decided(_, proposal, decision) if not decision.approved:
                self.declined.append(proposal)
                self._redirected = bool(decision.instructions)
            case Returned(call, result):
                self.waiting.remove(call)
                self.begun = None
                self._reported = False
                self.returned.append(event)
                if call.command != DELEGATE.name:
                    self.seen.append(Seen(call.command, result.content, result.is_error))
                if result.receipt and result.receipt.id:
                    self.changes.append(result.receipt)
                block = {"type": "tool_result", "tool_use_id": call.id, "content": result.content}
                self._add_for_user(block | {"is_error": True} if result.is_error else block)
            case Delegated():
                self.seen += event.seen
            case Stopped():
                self._reported = True
            case Summarized(opening=opening):
                # Not an edit: to the API, this is the start of another conversation.
                self.messages = [{"role": "user", "content": [{"type": "text", "text": opening}]}]
        while self.held and not self.waiting:
            self._add_for_user({"type": "text", "text": self.held.pop(0).for_model})

    def sets_aside(self, call: ToolCall) -> bool:
        """Whether the person has spoken since this call was made, in a way that takes its place."""
        return self._redirected or any(said.sets_aside or call.name == "ask_user" for said in self.held)

    def _add_for_user(self, block: Block) -> None:
        """The results of parallel calls must share one message."""
        if not self.messages or self.messages[-1]["role"] != "user":
            self.messages.append({"role": "user", "content": []})
        self.messages[-1]["content"].append(block)
