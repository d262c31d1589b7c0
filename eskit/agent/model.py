"""What the loop needs of a model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from eskit.agent.tools.toolbox import ToolCall
from eskit.base.errors import EskitError, Unreachable

Block = dict[str, Any]  # a content block of the Messages API


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0  # neither written to the prompt cache nor read from it
    output_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    cost_usd: float | None = 0.0  # an estimate; None when the price is not known

    @property
    def tokens(self) -> int:
        cached = self.cache_creation_input_tokens + self.cache_read_input_tokens
        return self.input_tokens + self.output_tokens + cached

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_creation_input_tokens + other.cache_creation_input_tokens,
            self.cache_read_input_tokens + other.cache_read_input_tokens,
            None if self.cost_usd is None or other.cost_usd is None else self.cost_usd + other.cost_usd,
        )


@dataclass(frozen=True)
class Reply:
    content: list[Block]
    stop_reason: str | None
    usage: Usage = field(default_factory=Usage)
    stop_details: str = ""

    @property
    def text(self) -> str:
        return "".join(block["text"] for block in self.content if block["type"] == "text").strip()

    @property
    def calls(self) -> list[ToolCall]:
        return [ToolCall(b["id"], b["name"], b["input"]) for b in self.content if b["type"] == "tool_use"]


@dataclass(frozen=True)
class Watch:
    """How the loop follows one request. Each function is called on the loop's own thread."""

    retries: int  # how often it may be sent again
    seconds_left: Callable[[], float]
    text: Callable[[str], None]  # the next piece of the reply's text
    retrying: Callable[[str, float], None]  # why, and the seconds that the server asks for, or 0
    wasted: Callable[[Usage], None]  # what a reply had used when it broke off


class Model(Protocol):
    def reply(
        self, system: str, tools: list[Block], messages: list[Block], max_tokens: int, watch: Watch
    ) -> Reply:
        """Raises an EskitError when no reply comes, and OutOfTime when it comes too late."""


class Transient(Unreachable):
    """A reply began and went wrong, which the next one may not."""


class OutOfTime(Exception):
    """No time was left for the request."""


class ContextFull(EskitError):
    """The conversation is more than the model can read."""
