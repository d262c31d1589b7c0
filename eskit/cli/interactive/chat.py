"""The chat: a line from the person, a turn of the agent, and so on until they leave."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory
from prompt_toolkit.output import create_output

from eskit.agent.events import Reason
from eskit.agent.limits import Limits
from eskit.agent.model import Usage
from eskit.agent.session import Session
from eskit.base import files, limits
from eskit.base.secrets import mask_pasted
from eskit.cli.render import ai_screen, output

LEAVING = ("exit", "quit", "/exit", "/quit")


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        super().store_string(mask_pasted(string).encode(errors="replace").decode())


def _ask_plainly(prompt: str) -> str:
    """For a terminal that takes no escape codes, which the line editor needs."""
    print(prompt, end="", file=sys.stderr, flush=True)
    return input()


def _lines(host: str | None) -> Iterator[str]:
    path = files.state_dir() / "chat-history"
    if not path.exists():
        with files.replacing(path):  # creates it with mode 600
            pass
    ask: Callable[[str], str] = _ask_plainly
    if path.stat().st_size > limits.USER_FILE.size:
        output.remark(f"{path} is too large to load, so lines cannot be edited. Remove it.", "yellow")
    elif output.has_color(sys.stderr):
        ask = PromptSession[str](history=_History(path), output=create_output(sys.stderr)).prompt
    while True:
        try:
            line = ask(f"{host or 'eskit'}> ").strip()
        except KeyboardInterrupt:
            output.tell("Ctrl-D or exit ends the chat.")
            continue
        except EOFError:
            return
        if line.lower() in LEAVING:
            return
        if line:
            yield line


def chat(host: str | None, open_session: Callable[[], Session], limits: Limits, unfinished: bool) -> int:
    """The session is opened at the first question, so that an empty chat leaves no transcript."""
    output.tell("Ask in plain words. Ctrl-C stops a turn; Ctrl-D or exit ends the chat.")
    session = None
    steps = 0
    usage = Usage()
    resume_hint = ""
    first = [None] if unfinished else []  # an unfinished turn goes on before the first prompt
    for line in chain(first, _lines(host)):
        if session is None:
            session = open_session()
            resume_hint = session.agent.resume_hint(session.transcript.id)
            session.agent = replace(
                session.agent, resume_hint=lambda transcript: 'Type "go on", or something else.'
            )
        try:
            if line:
                session.say(line, sets_aside=True)
            outcome = ai_screen.show_turn(session, limits)
            steps, usage = steps + outcome.steps, usage + outcome.usage
            if outcome.stop.reason is Reason.ANSWERED:
                continue
        except KeyboardInterrupt:
            output.tell("Interrupted.")
        # Ctrl-C may fall between writing an event and applying it. The file is what counts.
        session.conversation = session.transcript.read().conversation
    if session:
        ai_screen.show_changes(session.conversation.changes)
        output.tell(f"In all: {ai_screen.spent(steps, usage)}")
        output.tell(resume_hint)
    return 0
