"""The messages that a model is sent. They only ever grow: the API rejects a history that was edited."""

from dataclasses import dataclass, field

from eskit.agent.events import Event, Replied, Returned, Said
from eskit.agent.model import Block
from eskit.toolbox import ToolCall


@dataclass
class Conversation:
    system: str
    tools: list[Block]
    messages: list[Block] = field(default_factory=list)
    waiting: list[ToolCall] = field(default_factory=list)  # calls that have no result yet

    def apply(self, event: Event) -> None:
        match event:
            case Said(text):
                self._add_for_user({"type": "text", "text": text})
            case Replied(reply, kept=True):
                self.messages.append({"role": "assistant", "content": reply.content})
                self.waiting = reply.calls
            case Returned(call, result):
                self.waiting.remove(call)
                block = {"type": "tool_result", "tool_use_id": call.id, "content": result.content}
                self._add_for_user(block | {"is_error": True} if result.is_error else block)

    def _add_for_user(self, block: Block) -> None:
        """The results of parallel calls must share one message."""
        if not self.messages or self.messages[-1]["role"] != "user":
            self.messages.append({"role": "user", "content": []})
        self.messages[-1]["content"].append(block)
