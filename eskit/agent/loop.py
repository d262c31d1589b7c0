"""The loop: ask the model, run its calls, and go round until there is a reason to stop."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from eskit.agent import events
from eskit.agent.conversation import Conversation
from eskit.agent.events import INTERRUPTED, STOPPED, Event, Listener, Outcome, Reason, Stopped
from eskit.agent.limits import Limits
from eskit.agent.model import ContextFull, Model, Reply, Transient, Usage
from eskit.errors import EskitError, NobodyToAsk, Unreachable, UsageError
from eskit.toolbox import Toolbox, ToolCall

ROOM = 16_000  # tokens for one reply, its thinking included; doubled once if that cuts off a call
RETRY_PAUSES = (0.5, 1.0, 2.0)
LONGEST_PAUSE = 60
REPEATS = 3
FINISHED = ("end_turn", "stop_sequence", "tool_use")
PAUSED = ("pause_turn", "compaction")
_NARROWER = "Ask a narrower question."
_REPEATING = "eskit: that call has given the same result three times. Answer now, or do something else."
_INTERRUPTED = Stopped(Reason.INTERRUPTED, "Interrupted before an answer.", exit_code=INTERRUPTED)


def run(
    conversation: Conversation,
    model: Model,
    toolbox: Toolbox,
    limits: Limits,
    listen: Listener,
    review: events.Reviewer | None = None,
) -> Outcome:
    """Go on from wherever the conversation ends. Every way of ending, Ctrl-C too, gives an outcome."""
    turn = _Turn(conversation, model, toolbox, limits, listen, review)
    stop = None
    try:
        while not stop:
            stop = turn.call(conversation.waiting[0]) if conversation.waiting else turn.request()
    except KeyboardInterrupt:
        stop = _INTERRUPTED
    except NobodyToAsk as error:
        stop = Stopped(Reason.NEEDS_A_PERSON, error.message, error.hint)
    except ContextFull as error:
        stop = Stopped(Reason.TOKEN_LIMIT, error.message, error.hint)
    except EskitError as error:
        code = error.exit_code if isinstance(error, Unreachable | UsageError) else STOPPED
        stop = Stopped(Reason.ERROR, error.message, error.hint, code)
    with suppress(EskitError):  # a full disk must not hide what was changed
        listen(stop)
    answer = turn.texts[-1] if stop.reason is Reason.ANSWERED else "\n\n".join(turn.texts)
    if review and (reviewed := review(answer)).complaint:
        answer = reviewed.marked
    return Outcome(stop, answer, turn.steps, turn.usage, turn.returned)


@dataclass
class _Turn:
    conversation: Conversation
    model: Model
    toolbox: Toolbox
    limits: Limits
    listen: Listener
    review: events.Reviewer | None
    steps: int = 0
    usage: Usage = field(default_factory=Usage)
    texts: list[str] = field(default_factory=list)
    returned: list[events.Returned] = field(default_factory=list)
    room: int = ROOM
    failures: int = 0  # in a row
    sent_back: bool = False
    repeats: Counter[str] = field(default_factory=Counter)
    warned: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.toolbox.declined.clear()
        self.started = self._clock()

    def _clock(self) -> float:
        return time.monotonic() - self.toolbox.seconds_with_person

    def _emit(self, event: Event) -> None:
        self.listen(event)
        self.conversation.apply(event)

    def call(self, call: ToolCall) -> Stopped | None:
        self._emit(events.Called(call))
        result = self.toolbox.call(call, lambda *decided: self._emit(events.Decided(call, *decided)))
        self.returned.append(events.Returned(call, result))
        self._emit(self.returned[-1])
        if result.receipt and result.receipt.exit_code == INTERRUPTED:
            return _INTERRUPTED
        self.repeats[same := repr((call.name, call.arguments, result.content))] += 1
        if same in self.warned:
            return Stopped(Reason.REPEATING, f"The model kept calling {call.name} to no effect.", _NARROWER)
        return None

    def request(self) -> Stopped | None:
        if stop := self.limits.reached(self.steps, self.usage, self._clock() - self.started):
            return stop
        if repeated := {same for same, times in self.repeats.items() if times >= REPEATS} - self.warned:
            self.warned |= repeated
            self._emit(events.Said(_REPEATING))
        self._emit(events.Requested(self.steps + 1))
        sent = self.conversation
        try:
            reply = self.model.reply(sent.system, sent.tools, sent.messages, self.room)
        except Transient as error:
            return self._retry(error)
        self.usage += reply.usage
        # A call that was cut short still parses, with other arguments, so only `tool_use` may run any.
        whole = reply.stop_reason in (("tool_use",) if reply.calls else (*FINISHED, *PAUSED))
        self._emit(events.Replied(reply, kept=whole and bool(reply.content)))
        if reply.stop_reason in (None, "schema_enforcement_failed"):
            return self._retry(Transient("The model's reply was incomplete or malformed.", "Try again."))
        self.steps, self.failures = self.steps + 1, 0
        if reply.stop_reason == "max_tokens" and self.room == ROOM and (reply.calls or not reply.text):
            self.room *= 2
            self._emit(events.Retrying("The model's reply was cut off, so none of its calls ran.", 0))
            return None
        self.texts += [reply.text] if reply.text else []
        if whole and (reply.calls or reply.stop_reason in PAUSED):
            return None
        if whole and self.review and not self.sent_back and (complaint := self.review(reply.text).complaint):
            self.sent_back = True
            self._emit(events.Said(complaint))
            return None
        return _ending(reply, whole)

    def _retry(self, error: Transient) -> Stopped | None:
        if self.failures == len(RETRY_PAUSES) or (error.retry_after or 0) > LONGEST_PAUSE:
            wait = (
                f" It asks for a wait of {error.retry_after:.0f} s." if (error.retry_after or 0) >= 1 else ""
            )
            return Stopped(Reason.ERROR, error.message + wait, error.hint, error.exit_code)
        pause = error.retry_after or RETRY_PAUSES[self.failures]
        self.failures += 1
        self._emit(events.Retrying(error.message, pause))
        time.sleep(pause)
        return None


def _ending(reply: Reply, whole: bool) -> Stopped:
    if whole and reply.text:
        return Stopped(Reason.ANSWERED, exit_code=0)
    if whole:
        return Stopped(Reason.ERROR, "The model ended its turn without an answer.", "Ask again.")
    if reply.stop_reason == "refusal":
        why = f" ({reply.stop_details.rstrip('.')})" if reply.stop_details else ""
        return Stopped(Reason.REFUSED, f"The model refused{why}.", "Put it another way, or use the commands.")
    causes = {
        "max_tokens": "it reached the most that one reply may hold",
        "model_context_window_exceeded": "the model's context is full",
        "server_timeout": "its server ran out of time",
    }
    cause = causes.get(str(reply.stop_reason), f"it stopped with '{reply.stop_reason}'")
    unrun = " None of its calls ran." if reply.calls else ""
    return Stopped(Reason.CUT_OFF, f"The model's reply is incomplete: {cause}.{unrun}", _NARROWER)
