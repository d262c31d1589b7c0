"""One conversation at the command line: its transcript, its toolbox, and a turn at a time."""

import shlex
from contextlib import ExitStack
from dataclasses import dataclass, replace

from eskit.agent import loop
from eskit.agent.conversation import Conversation
from eskit.agent.events import Event, Listener, Reason, Resumed, RunResult, Said, Stopped
from eskit.agent.limits import Limits
from eskit.agent.model import Model
from eskit.agent.prompt import system_prompt
from eskit.agent.tools.masking import LABEL
from eskit.agent.tools.toolbox import Toolbox
from eskit.agent.transcript import Transcript, holding
from eskit.base.data import to_json
from eskit.base.errors import UsageError
from eskit.base.units import show_time
from eskit.cli.framework.advice import review
from eskit.cli.framework.options import Options
from eskit.cli.render import ai_screen, output

_DRY_RUN = (
    "eskit: this turn is a dry run. Call changing tools as usual, on protected hosts too: "
    "the person is shown each plan, and nothing is applied."
)


@dataclass
class Session:
    options: Options
    model: Model
    toolbox: Toolbox
    conversation: Conversation
    transcript: Transcript
    is_chat: bool = False
    read_only_now: bool = False  # by a flag that the transcript does not remember

    def note(self, event: Event) -> None:
        self.transcript.note(event)
        self.conversation.apply(event)

    def say(self, text: str, context: str = "", sets_aside: bool = False) -> None:
        context = "\n\n".join(filter(None, (context, _DRY_RUN if self.options.dry_run else "")))
        self.note(Said(self.toolbox.mask.pasted(text), context, sets_aside=sets_aside))

    def run(self, limits: Limits, show: Listener) -> RunResult:
        def listen(event: Event) -> None:
            self.transcript.note(event)
            show(event)

        outcome = loop.run(self.conversation, self.model, self.toolbox, limits, listen, review)
        return replace(outcome, stop=self._with_way_on(outcome.stop))

    def turn(self, limits: Limits) -> RunResult:
        """Go on until the model answers or is stopped, and show all of it."""
        with ai_screen.following() as show:
            outcome = self.run(limits, show)
        ai_screen.report(outcome, self.transcript.path, self.options.json, self.toolbox.previewed)
        return outcome

    @property
    def resume_line(self) -> str:
        config = ["--config", self.options.config] if self.options.config else []
        flags = ["--dry-run"] * self.options.dry_run + ["--read-only"] * self.read_only_now
        return shlex.join(["eskit", "ai", "--resume", self.transcript.id, *flags, *config])

    def _with_way_on(self, stop: Stopped) -> Stopped:
        if stop.reason is Reason.ANSWERED:
            return stop
        way = 'Type "go on", or something else.' if self.is_chat else f"To go on: `{self.resume_line}`"
        return replace(stop, hint=f"{stop.hint} {way}".strip())


def begin(
    options: Options,
    model: Model,
    toolbox: Toolbox,
    held: ExitStack,
    *,
    is_chat: bool = False,
    conversation: Conversation | None = None,
) -> Session:
    conversation = conversation or Conversation(system_prompt(toolbox), toolbox.definitions)
    held.enter_context(holding(conversation.id))
    transcript = Transcript.begin(
        conversation,
        options.settings.ai.model,
        toolbox.default_host,
        read_only=toolbox.read_only,
        chat=is_chat,
    )
    return Session(options, model, toolbox, conversation, transcript, is_chat)


def reopen(
    options: Options, model: Model, transcript: Transcript, held: ExitStack, read_only: bool
) -> tuple[Session, bool]:
    """The model is sent the transcript's prompt and tools. What may run is up to today's config and flags.

    Also says whether it began as a chat.
    """
    held.enter_context(holding(transcript.id))
    past = transcript.read()
    start = past.start
    if options.host not in (None, start.host):
        message = f"Transcript {past.id} is about host {start.host or '(none)'}, not {options.host}."
        raise UsageError(message, "Leave out --host, and name the other host in your question.")
    toolbox = Toolbox(
        options.settings,
        ai_screen.AT_TERMINAL,
        start.host,
        read_only=read_only or start.read_only,
        dry_run=options.dry_run,
    )
    toolbox.default_host = start.host  # as the prompt says, whatever the default is today
    toolbox.keep_offering(start.tools)
    # Which address an old label stood for is not kept, so it must not come to mean another.
    labels = LABEL.findall(to_json(past.conversation.messages))
    toolbox.mask.labels_taken = max(map(int, labels), default=0)
    session = Session(options, model, toolbox, past.conversation, transcript, read_only_now=read_only)
    output.tell(f"Going on from transcript {past.id}, begun {show_time(start.at)}.")
    if not start.tools:
        output.remark(
            "It only sums up other answers. To look at a host again: `eskit ai --continue --host NAME`"
        )
    session.note(Resumed(options.settings.ai.model))
    return session, start.chat
