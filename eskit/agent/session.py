"""One conversation: its transcript, its toolbox, and a turn at a time."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

from eskit.agent import loop
from eskit.agent.conversation import Conversation
from eskit.agent.events import Decided, Event, Listener, Reason, Resumed, Returned, Reviewer, RunResult, Said
from eskit.agent.limits import Limits
from eskit.agent.model import Model
from eskit.agent.prompt import system_prompt, today
from eskit.agent.tools.masking import LABEL
from eskit.agent.tools.offer import ASK_USER, DELEGATE
from eskit.agent.tools.toolbox import Person, Toolbox
from eskit.agent.transcript import Header, StoredConversation, Transcript, lock_transcript
from eskit.base.data import to_json
from eskit.base.errors import UsageError
from eskit.config import Config

_DRY_RUN = (
    "eskit: this turn is a dry run. Call changing tools as usual, on protected hosts too: "
    "the person is shown each plan, and nothing is applied."
)


@dataclass(frozen=True)
class Agent:
    """What all the conversations of one run share."""

    config: Config
    model: Model
    review: Reviewer
    resume_hint: Callable[[str], str] = lambda transcript: ""  # tells a person how to go on after a stop


@dataclass
class Session:
    agent: Agent
    toolbox: Toolbox
    conversation: Conversation
    transcript: Transcript

    def note(self, event: Event) -> None:
        self.transcript.note(event)
        self.conversation.apply(event)

    def say(self, text: str, context: str = "", sets_aside: bool = False) -> None:
        self.toolbox.paths.hear(text)
        told = [self.conversation.system, *(one.content for one in self.conversation.seen if not one.tool)]
        is_later_day = self.conversation.tools and not any(today() in words for words in told)
        parts = (
            context,
            f"eskit: {today()}" if is_later_day else "",
            _DRY_RUN if self.toolbox.dry_run else "",
        )
        context = "\n\n".join(filter(None, parts))
        self.note(Said(self.toolbox.mask.pasted(text), context, sets_aside=sets_aside))

    def run(self, limits: Limits, show: Listener = lambda event: None) -> RunResult:
        """Go on until the model answers or is stopped."""
        from eskit.agent.children import ask_children  # a child is a session too

        def listen(event: Event) -> None:
            self.transcript.note(event)
            show(event)

        result = loop.run(
            self.conversation,
            self.agent.model,
            self.toolbox,
            limits,
            listen,
            self.agent.review,
            partial(ask_children, self),
        )
        if result.stop.reason is Reason.ANSWERED:
            return result
        hint = f"{result.stop.hint} {self.agent.resume_hint(self.transcript.id)}".strip()
        return replace(result, stop=replace(result.stop, hint=hint))


def begin(
    agent: Agent,
    toolbox: Toolbox,
    held: ExitStack,
    *,
    is_chat: bool = False,
    conversation: Conversation | None = None,
    parent: str | None = None,
) -> Session:
    conversation = conversation or Conversation(system_prompt(toolbox, dated=True), toolbox.definitions)
    held.enter_context(lock_transcript(conversation.id))
    transcript = Transcript.begin(
        conversation,
        agent.config.ai.model,
        toolbox.default_host,
        read_only=toolbox.read_only,
        chat=is_chat,
        parent=parent,
    )
    return Session(agent, toolbox, conversation, transcript)


def reopen(
    agent: Agent,
    person: Person,
    transcript: Transcript,
    held: ExitStack,
    *,
    host: str | None,
    read_only: bool,
    dry_run: bool,
) -> tuple[Session, Header]:
    """The model is sent the transcript's prompt and tools. What may run is up to today's config and flags."""
    held.enter_context(lock_transcript(transcript.id))
    past = transcript.read()
    start = past.start
    if host not in (None, start.host):
        message = f"Transcript {past.id} is about host {start.host or '(none)'}, not {host}."
        raise UsageError(message, "Leave out --host, and name the other host in your question.")
    toolbox = Toolbox(
        agent.config,
        person,
        start.host,
        read_only=read_only or start.read_only,
        dry_run=dry_run,
        delegates=any(tool["name"] == DELEGATE.name for tool in start.tools),
    )
    toolbox.default_host = start.host  # as the prompt says, whatever the default is today
    toolbox.keep_offering(start.tools)
    # Which address an old label stood for is not kept, so it must not come to mean another.
    labels = LABEL.findall(to_json(past.conversation.messages))
    toolbox.mask.labels_taken = max(map(int, labels), default=0)
    if not start.parent:
        for words in _persons_words(past):
            toolbox.paths.hear(words)
    session = Session(agent, toolbox, past.conversation, transcript)
    session.note(Resumed(agent.config.ai.model))
    return session, start


def _persons_words(past: StoredConversation) -> Iterator[str]:
    for _, event in past.events:
        match event:
            case Said(text, by_eskit=False):
                yield text
            case Decided(decision=decision):
                yield decision.instructions
            case Returned(call, result) if call.name == ASK_USER.name:
                yield json.loads(result.content).get("answer", "")
