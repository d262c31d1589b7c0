"""`eskit ai`: one question or a chat, new or continued."""

import gc
from contextlib import ExitStack
from typing import Annotated

from eskit.base.errors import UsageError
from eskit.base.units import parse_duration
from eskit.changes.plan import Risk
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import Options
from eskit.config import Effort
from eskit.registry.declaration import MANY_HOSTS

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
    effort: Annotated[Effort | None, "How hard the model works on each reply."] = None,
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
    # Imported here, as listing the commands loads this module.
    from eskit.agent.limits import limits_of
    from eskit.agent.providers import messages_api
    from eskit.agent.session import Agent
    from eskit.cli.framework.advice import review
    from eskit.cli.interactive.ai_fleet import ask_all
    from eskit.cli.interactive.ai_turns import Turns, can_chat, resume_line

    continuing = continue_ or resume is not None
    _check_usage(options, prompt, continue_, resume)
    if not prompt and not continuing and not can_chat(options):
        raise UsageError("There is no prompt, and a chat needs a terminal and no --json.", _SAY_WHAT)
    settings = options.settings.ai
    if effort:
        settings = settings.model_copy(update={"effort": effort})
    seconds = None if max_time is None else parse_duration(max_time).total_seconds()
    for name, value in {"steps": max_steps, "tokens": max_tokens, "cost": max_cost, "time": seconds}.items():
        if value is not None and not value > 0:
            raise UsageError(f"--max-{name} is {value:g}.", "Give more than 0.")
    limits = limits_of(settings, max_steps, max_tokens, max_cost, seconds)
    model = messages_api.MessagesApi(settings, messages_api.find_key(settings, options.config))
    if limits.cost_usd is not None:
        model.require_price("--max-tokens")
    gc.enable()

    def resume_hint(id: str) -> str:
        # A transcript remembers --read-only only from its start.
        return f"To go on: `{resume_line(options, read_only and continuing, id)}`"

    agent = Agent(options.settings, model, review, resume_hint)
    if prompt and options.many_hosts:
        steps_given = max_steps is not None or "max_steps" in settings.model_fields_set
        return ask_all(options, agent, limits, prompt, steps_given)
    with ExitStack() as held:
        turns = Turns(options, agent, limits, held)
        return turns.resume(resume, prompt, read_only) if continuing else turns.start(prompt, read_only)


def _check_usage(options: Options, prompt: str | None, latest: bool, resume: str | None) -> None:
    if prompt is not None and not prompt.strip():
        raise UsageError("The prompt is empty.", _SAY_WHAT)
    if latest and resume is not None:
        raise UsageError("--continue and --resume cannot be combined.", "Choose one.")
    continuing = latest or resume is not None
    if options.many_hosts and (continuing or not prompt or options.dry_run):
        message = "Several hosts take one new question, and are only read."
        raise UsageError(message, "For a chat, a dry run or to go on, name one host with --host.")
