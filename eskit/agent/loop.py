"""The loop: ask the model, run its calls, and go round until there is a reason to stop."""

import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from eskit.agent import events, summary
from eskit.agent.checking.answer import check_answer
from eskit.agent.conversation import FINISHED, Conversation
from eskit.agent.endings import NARROWER, stop_without_answer
from eskit.agent.events import STOPPED, Event, Listener, Reason, RunResult, Stopped
from eskit.agent.limits import Limits, too_late
from eskit.agent.model import ContextFull, Model, OutOfTime, Reply, Transient, Usage, Watch
from eskit.agent.tools.results import Draft
from eskit.agent.tools.toolbox import SET_ASIDE, Toolbox, ToolCall
from eskit.base.errors import INTERRUPTED, EskitError, NobodyToAsk, Unreachable, UsageError

ROOM = 16_000  # tokens for one reply, its thinking included; doubled once if that cuts off a call
RETRY_PAUSES = (0.5, 1.0, 2.0)  # after a reply that broke off; the model's client has its own before one
REPEATS = 3
PAUSED = ("pause_turn", "compaction")
_REPEATING = "eskit: that call has given the same result three times. Answer now, or do something else."
_INTERRUPTED = Stopped(Reason.INTERRUPTED, "Interrupted before an answer.", exit_code=INTERRUPTED)
Children = Callable[[list[str], str | None, Limits], tuple[Draft, events.Delegated]]


def run(
    conversation: Conversation,
    model: Model,
    toolbox: Toolbox,
    limits: Limits,
    listen: Listener,
    review: events.Reviewer | None = None,
    children: Children | None = None,
) -> RunResult:
    """Go on from wherever the conversation ends. Every way of ending, Ctrl-C too, gives an outcome."""
    turn = _Turn(conversation, model, toolbox, limits, listen, review, children)
    stop = None
    try:
        while not stop:
            stop = turn.advance()
    except KeyboardInterrupt:
        stop = _INTERRUPTED
    except NobodyToAsk as error:
        stop = Stopped(Reason.NEEDS_A_PERSON, error.message, error.hint)
    except ContextFull as error:
        stop = Stopped(Reason.TOKEN_LIMIT, error.message, error.hint)
    except EskitError as error:
        code = error.exit_code if isinstance(error, Unreachable | UsageError) else STOPPED
        stop = Stopped(Reason.ERROR, error.message, error.hint, code)
    reviewed = turn.reviewed(turn.texts[-1] if stop.reason is Reason.ANSWERED else "\n\n".join(turn.texts))
    stop = replace(stop, unverified=reviewed.unverified)
    with suppress(EskitError):  # a full disk must not hide what was changed
        listen(stop)
    conversation.apply(stop)
    return RunResult(stop, reviewed.marked, turn.steps, turn.usage, turn.returned)


@dataclass
class _Turn:
    conversation: Conversation
    model: Model
    toolbox: Toolbox
    limits: Limits
    listen: Listener
    review: events.Reviewer | None
    children: Children | None
    steps: int = 0
    usage: Usage = field(default_factory=Usage)
    texts: list[str] = field(default_factory=list)
    returned: list[events.Returned] = field(default_factory=list)
    room: int = ROOM
    failures: int = 0  # in a row
    overflows: int = 0  # in a row: requests that the model's context could not hold
    sent_back: bool = False
    repeats: Counter[str] = field(default_factory=Counter)
    warned: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.toolbox.begin_turn(self.conversation.declined)
        self.returned += self.conversation.returned  # of this turn, before it was stopped or killed
        if self.conversation.answer:
            self.texts.append(self.conversation.answer.text)
        self.started = self._clock()
        self.toolbox.delegate = self._delegate if self.children else None

    def _clock(self) -> float:
        return time.monotonic() - self.toolbox.seconds_with_person

    def _emit(self, event: Event) -> None:
        self.listen(event)
        self.conversation.apply(event)

    def advance(self) -> Stopped | None:
        if self.conversation.waiting:
            return self._call(self.conversation.waiting[0])
        if self.conversation.answer:
            return self._conclude(self.conversation.answer.text)
        if stop := self.limits.reached(self.steps, self.usage, self._clock() - self.started):
            return stop
        try:
            return self._summarize() if self.overflows else self._request()
        except Transient as error:
            return self._retry(error)
        except OutOfTime as late:
            return too_late(*late.args) if late.args else None  # else the limits give the stop
        except ContextFull:
            if self.overflows == summary.TRIES or not summary.can_shrink(self.conversation):
                raise
            self.overflows += 1
            return None

    def reviewed(self, text: str) -> events.Review:
        """The text, held against what the conversation has seen, and then checked for its command lines."""
        seen = [events.Seen("", self.conversation.system), *self.conversation.seen]
        facts = check_answer(text, seen, self.conversation.changes)
        lines = self.review(facts.marked) if self.review else events.Review("", facts.marked)
        return events.Review(
            f"{facts.complaint}\n\n{lines.complaint}".strip(), lines.marked, facts.unverified
        )

    def _delegate(self, questions: list[str], host: str | None) -> Draft:
        assert self.children
        left = self.limits.left(self.steps, self.usage, self._clock() - self.started)
        draft, delegated = self.children(questions, host, left)
        self.steps += delegated.steps
        self.usage += delegated.usage
        self._emit(delegated)
        return draft

    def _conclude(self, answer: str) -> Stopped | None:
        complaint = "" if self.sent_back else self.reviewed(answer).complaint
        # With no step left, a marked answer is better than none.
        if complaint and not self.limits.reached(self.steps, self.usage, self._clock() - self.started):
            self.sent_back = True
            self._emit(events.Said(complaint, by_eskit=True))
            return None
        return Stopped(Reason.ANSWERED, exit_code=0)

    def _call(self, call: ToolCall) -> Stopped | None:
        begun = self.conversation.begun
        self.toolbox.seconds_left = self._seconds_left()
        self._emit(events.Called(call))
        result = self.toolbox.sent_earlier(begun) if begun else None
        if not result and self.conversation.sets_aside(call):
            result = SET_ASIDE
        if not result:
            result = self.toolbox.call(
                replace(call, id=str(self.conversation.begun)),
                lambda *decided: self._emit(events.Decided(call, *decided)),
            )
        self.returned.append(events.Returned(call, result))
        self._emit(self.returned[-1])
        if result.receipt and result.receipt.exit_code == INTERRUPTED:
            return _INTERRUPTED
        call_and_result = repr((call.name, call.arguments, result.content))
        self.repeats[call_and_result] += 1
        if call_and_result in self.warned:
            return Stopped(Reason.REPEATING, f"The model kept calling {call.name} to no effect.", NARROWER)
        return None

    def _request(self) -> Stopped | None:
        if (
            repeated := {
                call_and_result for call_and_result, times in self.repeats.items() if times >= REPEATS
            }
            - self.warned
        ):
            self.warned |= repeated
            self._emit(events.Said(_REPEATING, by_eskit=True))
        self._emit(events.Requested(self.steps + 1))
        sent = self.conversation
        reply = self.model.reply(sent.system, sent.tools, sent.messages, self.room, self._watch())
        self.usage += reply.usage
        # A call that was cut short still parses, with other arguments, so only `tool_use` may run any.
        is_complete = reply.stop_reason in (("tool_use",) if reply.calls else (*FINISHED, *PAUSED))
        self._emit(events.Replied(reply, kept=is_complete and bool(reply.content)))
        if reply.stop_reason in (None, "schema_enforcement_failed"):
            return self._retry(Transient("The model's reply was incomplete or malformed.", "Try again."))
        self.steps += 1
        self.failures = 0
        if reply.stop_reason == "max_tokens" and self.room == ROOM and (reply.calls or not reply.text):
            self.room *= 2
            self._emit(events.Retrying("The model's reply was cut off, so none of its calls ran.", 0))
            return None
        if reply.stop_reason == "model_context_window_exceeded" and summary.can_shrink(sent):
            self.overflows = 1
            return None
        if reply.text:
            self.texts.append(reply.text)
        goes_on = is_complete and (reply.text or reply.calls or reply.stop_reason in PAUSED)
        return None if goes_on else stop_without_answer(reply, is_complete)

    def _summarize(self) -> Stopped | None:
        self._emit(events.Requested(self.steps + 1))
        record = summary.request(self.conversation, self.overflows)
        reply = self.model.reply(
            summary.SYSTEM, [], record, summary.ROOM, replace(self._watch(), text=lambda text: None)
        )
        self.usage += reply.usage
        self._emit(events.Replied(reply, kept=False))
        if reply.stop_reason is None or not reply.text:
            raise Transient("The model's context is full, and it gave no summary.", "Start a new chat.")
        self.steps += 1
        self.failures = 0
        self.overflows = 0
        self._emit(summary.summarized(self.conversation, reply.text, self.toolbox.mask))
        return None

    def _seconds_left(self) -> float:
        return self.limits.seconds_left(self._clock() - self.started)

    def _watch(self) -> Watch:
        def retrying(why: str, wait: float) -> None:
            if wait and wait >= self._seconds_left():
                raise OutOfTime(why, wait)
            self._retrying(why, wait)

        def wasted(usage: Usage) -> None:
            self.usage += usage
            self._emit(events.Replied(Reply([], None, usage), kept=False))

        retries = len(RETRY_PAUSES) - self.failures
        return Watch(
            retries, self._seconds_left, lambda text: self._emit(events.Drafted(text)), retrying, wasted
        )

    def _retrying(self, why: str, wait: float) -> None:
        self.failures += 1
        self._emit(events.Retrying(why, wait))

    def _retry(self, error: Transient) -> Stopped | None:
        if self.failures >= len(RETRY_PAUSES):
            return Stopped(Reason.ERROR, error.message, error.hint, error.exit_code)
        pause = RETRY_PAUSES[self.failures] * random.uniform(0.75, 1)
        if pause >= self._seconds_left():
            return too_late(error.message, pause)
        self._retrying(error.message, pause)
        time.sleep(pause)
        return None
