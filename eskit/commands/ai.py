"""`eskit ai`: one question or a chat, new or continued."""

import gc
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Annotated

from eskit.base.errors import UsageError
from eskit.base.units import parse_duration
from eskit.changes.plan import Risk
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import MANY_HOSTS, Options
from eskit.config import Ai

if TYPE_CHECKING:
    from eskit.agent.limits import Limits
    from eskit.agent.model import Model

_SAY_WHAT = 'Say what you want: eskit ai "health report".'


@command(
    "ai",
    Risk.DESTROY,
    example='eskit ai "why is the cluster yellow?" --host prod',
    shared=["dry_run", "bundle", *MANY_HOSTS],
)
def ai(
    options: Options,
    prompt: Annotated[str | None, "What you want, in plain words. Without it, a chat."] = None,
    *,
    continue_: Annotated[bool, "Go on from the latest transcript."] = False,
    resume: Annotated[str | None, "Go on from this transcript: its id, or the end of it."] = None,
    read_only: Annotated[bool, "Offer the model no tool that changes a cluster."] = False,
    max_steps: Annotated[int | None, "The most replies to ask the model for."] = None,
    max_tokens: Annotated[int | None, "The most tokens to use, read and written."] = None,
    max_cost: Annotated[float | None, "The most to spend, in US dollars, as estimated."] = None,
    max_time: Annotated[str | None, "The longest to work, such as 90s or 10m."] = None,
) -> int:
    """Ask the agent, in plain words.

    A model reads the cluster through eskit's commands, and may propose changes. You confirm each one at
    the terminal, as you would the command; there is no --yes. Piped text is context for the question.

    With several hosts, each is asked by itself and can only be read; then the answers are summed up.
    """
    from eskit.agent.providers import messages_api

    _check_usage(options, prompt, continue_, resume)
    settings = options.settings.ai
    limits = _limits(settings, max_steps, max_tokens, max_cost, max_time)
    model = messages_api.MessagesApi(settings, messages_api.find_key(settings, options.config))
    if limits.cost_usd is not None:
        model.require_price("--max-tokens")
    gc.enable()

    with ExitStack() as held:
        if continue_ or resume is not None:
            return _go_on(options, model, limits, held, prompt, read_only, resume)
        if prompt and options.many_hosts:
            from eskit.agent.fleet import ask_all

            steps_given = max_steps is not None or "max_steps" in settings.model_fields_set
            return ask_all(options, model, limits, prompt, steps_given)
        return _start(options, model, limits, held, prompt, read_only)


def _check_usage(options: Options, prompt: str | None, latest: bool, resume: str | None) -> None:
    if prompt is not None and not prompt.strip():
        raise UsageError("The prompt is empty.", _SAY_WHAT)
    if latest and resume is not None:
        raise UsageError("--continue and --resume cannot be combined.", "Choose one.")
    continuing = latest or resume is not None
    if options.many_hosts and (continuing or not prompt or options.dry_run):
        message = "Several hosts take one new question, and are only read."
        raise UsageError(message, "For a chat, a dry run or to go on, name one host with --host.")
    if not prompt and not continuing and not _can_chat(options):
        raise UsageError("There is no prompt, and a chat needs a terminal and no --json.", _SAY_WHAT)


def _can_chat(options: Options) -> bool:
    from eskit.cli.interactive.prompts import at_terminal

    return at_terminal() and not options.json


def _start(
    options: Options, model: "Model", limits: "Limits", held: ExitStack, prompt: str | None, read_only: bool
) -> int:
    from eskit.agent import session as ai_session
    from eskit.agent.tools.toolbox import Toolbox
    from eskit.cli.interactive import piped
    from eskit.cli.render import ai_screen

    person = ai_screen.AT_TERMINAL
    toolbox = Toolbox(options.settings, person, options.host, read_only=read_only, dry_run=options.dry_run)
    if not prompt:
        from eskit.cli.interactive.chat import chat

        begin = partial(ai_session.begin, options, model, toolbox, held, is_chat=True)
        return chat(toolbox.default_host, begin, limits, unfinished=False)
    context = piped.context(toolbox.mask.pasted)
    session = ai_session.begin(options, model, toolbox, held)
    session.say(prompt, context)
    return session.turn(limits).stop.exit_code


def _go_on(
    options: Options,
    model: "Model",
    limits: "Limits",
    held: ExitStack,
    prompt: str | None,
    read_only: bool,
    id: str | None,
) -> int:
    from eskit.agent import session as ai_session
    from eskit.agent import transcript
    from eskit.cli.interactive import piped
    from eskit.cli.interactive.prompts import at_terminal

    found = transcript.latest(options.host) if id is None else transcript.find(id)
    session, was_chat = ai_session.reopen(options, model, found, held, read_only)
    conversation = session.conversation
    unfinished = bool(conversation.messages) and not conversation.answer
    if prompt:
        # With nobody to confirm, a waiting change would keep the new words from ever being heard.
        context = piped.context(session.toolbox.mask.pasted)
        session.say(prompt, context, sets_aside=not at_terminal())
    elif _can_chat(options) and (was_chat or not unfinished):
        from eskit.cli.interactive.chat import chat

        return chat(session.toolbox.default_host, lambda: session, limits, unfinished)
    elif not conversation.messages:
        raise UsageError(f"Transcript {found.id} holds no question.", _SAY_WHAT)
    return session.turn(limits).stop.exit_code


def _limits(ai: Ai, steps: int | None, tokens: int | None, cost: float | None, time: str | None) -> "Limits":
    from eskit.agent.limits import Limits

    time = ai.max_time if time is None else time
    seconds = None if time is None else parse_duration(time).total_seconds()
    for name, value in {"steps": steps, "tokens": tokens, "cost": cost, "time": seconds}.items():
        if value is not None and not value > 0:
            raise UsageError(f"--max-{name} is {value:g}.", "Give more than 0.")
    return Limits(steps or ai.max_steps, tokens or ai.max_tokens, cost or ai.max_cost, seconds)
