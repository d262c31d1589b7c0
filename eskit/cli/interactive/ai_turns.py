"""`eskit ai` for one host: a question or a chat, new or continued."""

import shlex
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from eskit.agent import transcript
from eskit.agent.limits import Limits
from eskit.agent.session import Agent, Session, begin, reopen
from eskit.agent.tools.toolbox import Toolbox
from eskit.base.errors import UsageError
from eskit.base.units import show_time
from eskit.cli.framework.options import Options
from eskit.cli.interactive import piped, prompts
from eskit.cli.render import ai_screen, output


def can_chat(options: Options) -> bool:
    return prompts.at_terminal() and not options.json


def resume_line(options: Options, read_only: bool, id: str) -> str:
    words = ["eskit", "ai", "--resume", id]
    if options.dry_run:
        words.append("--dry-run")
    if read_only:
        words.append("--read-only")
    if options.config:
        words += ["--config", options.config]
    return shlex.join(words)


@dataclass(frozen=True)
class Turns:
    options: Options
    agent: Agent
    limits: Limits
    held: ExitStack

    def start(self, prompt: str | None, read_only: bool) -> int:
        options = self.options
        toolbox = Toolbox(
            options.settings,
            ai_screen.AT_TERMINAL,
            options.host,
            read_only=read_only,
            dry_run=options.dry_run,
            delegates=True,
        )
        if not prompt:
            from eskit.cli.interactive.chat import chat

            open_session = partial(begin, self.agent, toolbox, self.held, is_chat=True)
            return chat(toolbox.default_host, open_session, self.limits, unfinished=False)
        context = piped.context(toolbox.mask.pasted)
        session = begin(self.agent, toolbox, self.held)
        session.say(prompt, context)
        return self._turn(session)

    def resume(self, id: str | None, prompt: str | None, read_only: bool) -> int:
        options = self.options
        found = transcript.latest(options.host) if id is None else transcript.find(id)
        session, header = reopen(
            self.agent,
            ai_screen.AT_TERMINAL,
            found,
            self.held,
            host=options.host,
            read_only=read_only,
            dry_run=options.dry_run,
        )
        output.tell(f"Going on from transcript {found.id}, begun {show_time(header.at)}.")
        if not header.tools:
            output.remark(
                "It only sums up other answers. To look at a host again: `eskit ai --continue --host NAME`"
            )
        conversation = session.conversation
        unfinished = bool(conversation.messages) and not conversation.answer
        if prompt:
            # With no terminal, a change that awaits confirmation would block the new prompt for ever.
            context = piped.context(session.toolbox.mask.pasted)
            session.say(prompt, context, sets_aside=not prompts.at_terminal())
        elif can_chat(options) and (header.chat or not unfinished):
            from eskit.cli.interactive.chat import chat

            return chat(session.toolbox.default_host, lambda: session, self.limits, unfinished)
        elif not conversation.messages:
            raise UsageError(f"Transcript {found.id} holds no question.", 'Say what you want: eskit ai "…".')
        return self._turn(session)

    def _turn(self, session: Session) -> int:
        return ai_screen.show_turn(session, self.limits, self.options.json).stop.exit_code
