"""What happens in a run. The conversation, the transcript and the screen all follow from these."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from eskit.agent.model import Reply, Usage
from eskit.agent.tools.results import Result
from eskit.agent.tools.toolbox import ToolCall
from eskit.changes.gate import Decision, Proposal
from eskit.changes.plan import Receipt

STOPPED = 6


class Reason(StrEnum):
    ANSWERED = "answered"
    STEP_LIMIT = "step limit"
    TOKEN_LIMIT = "token limit"
    COST_LIMIT = "cost limit"
    TIME_LIMIT = "time limit"
    REPEATING = "repeating"
    CUT_OFF = "cut off"
    REFUSED = "refused"
    NEEDS_A_PERSON = "needs a person"
    INTERRUPTED = "interrupted"
    ERROR = "error"


@dataclass(frozen=True)
class Said:
    """Words for the model: the person's, or a warning from eskit."""

    text: str
    context: str = ""  # what eskit sends along with the person's words, such as piped text
    by_eskit: bool = False
    sets_aside: bool = False  # calls that still wait are not to run

    @property
    def for_model(self) -> str:
        return f"{self.text}\n\n{self.context}" if self.context else self.text


@dataclass(frozen=True)
class Resumed:
    model: str


@dataclass(frozen=True)
class Summarized:
    summary: str
    opening: str  # the one message that the conversation goes on from


@dataclass(frozen=True)
class Requested:
    step: int


@dataclass(frozen=True)
class Drafted:
    """The next piece of a reply's text. It is unchecked and may come to nothing, so it is never stored."""

    text: str


@dataclass(frozen=True)
class Replied:
    reply: Reply
    kept: bool  # a reply that is not kept is never sent back, and its calls never run


@dataclass(frozen=True)
class Retrying:
    why: str
    seconds: float


@dataclass(frozen=True)
class Called:
    call: ToolCall


@dataclass(frozen=True)
class Decided:
    call: ToolCall
    proposal: Proposal
    decision: Decision


@dataclass(frozen=True)
class Returned:
    call: ToolCall
    result: Result


@dataclass(frozen=True)
class Seen:
    """Something that an answer may rest on."""

    tool: str  # or the command that `command_run` ran; empty for the person's words
    content: str
    is_error: bool = False


@dataclass(frozen=True)
class Delegated:
    """What other loops spent and saw for this one. Its answer is held against that, and not against their words."""

    transcripts: list[str]
    steps: int
    usage: Usage
    seen: list[Seen]


@dataclass(frozen=True)
class Stopped:
    reason: Reason
    message: str = ""
    hint: str = ""
    exit_code: int = STOPPED
    unverified: list[str] = field(default_factory=list)  # what the answer says, and nothing bears out


Event = (
    Said
    | Resumed
    | Summarized
    | Requested
    | Drafted
    | Replied
    | Retrying
    | Called
    | Decided
    | Returned
    | Delegated
    | Stopped
)
# As transcripts store them. A released id never changes.
EVENT_IDS: dict[type, str] = {
    Said: "said",
    Resumed: "resumed",
    Summarized: "summarized",
    Requested: "requested",
    Replied: "replied",
    Retrying: "retrying",
    Called: "called",
    Decided: "decided",
    Returned: "returned",
    Delegated: "delegated",
    Stopped: "stopped",
}
Listener = Callable[[Event], None]


@dataclass(frozen=True)
class Review:
    """What a check makes of the model's words."""

    complaint: str  # for the model; empty when all is well
    marked: str  # for the person: the same words, with what is wrong marked
    unverified: list[str] = field(default_factory=list)


Reviewer = Callable[[str], Review]


@dataclass(frozen=True)
class RunResult:
    stop: Stopped
    answer: str  # after any other stop than `answered`, what the model had said so far
    steps: int
    usage: Usage
    returned: list[Returned]

    @property
    def changes(self) -> list[Receipt]:
        """What the gate says was sent, whatever the model says."""
        receipts = (event.result.receipt for event in self.returned)
        return [receipt for receipt in receipts if receipt and receipt.status != "unchanged"]
