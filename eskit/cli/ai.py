"""`eskit ai`: one question, one run of the agent."""

import gc
from typing import TYPE_CHECKING, Annotated

from eskit.cli.commands import command
from eskit.cli.options import Options
from eskit.config import Ai
from eskit.errors import UsageError
from eskit.plan import Risk
from eskit.units import parse_duration

if TYPE_CHECKING:
    from eskit.agent.limits import Limits


@command("ai", Risk.DESTROY, example='eskit ai "why is the cluster yellow?" --host prod')
def ai(
    options: Options,
    prompt: Annotated[str, "What you want, in plain words."],
    *,
    read_only: Annotated[bool, "Offer the model no tool that changes a cluster."] = False,
    max_steps: Annotated[int | None, "The most replies to ask the model for."] = None,
    max_tokens: Annotated[int | None, "The most tokens to use, read and written."] = None,
    max_cost: Annotated[float | None, "The most to spend, in US dollars, as estimated."] = None,
    max_time: Annotated[str | None, "The longest to work, such as 90s or 10m."] = None,
) -> int:
    """Ask the agent, in plain words.

    A model reads the cluster through eskit's commands, and may propose changes. You confirm each one at
    the terminal, as you would the command; there is no --yes.
    """
    from eskit.agent import loop, messages_api
    from eskit.agent.conversation import Conversation
    from eskit.agent.events import Event, Said
    from eskit.agent.prompt import system_prompt
    from eskit.agent.transcript import Transcript
    from eskit.cli import ai_screen
    from eskit.toolbox import Toolbox

    if not prompt.strip():
        raise UsageError("The prompt is empty.", 'Say what you want: eskit ai "health report".')
    settings = options.settings.ai
    limits = _limits(settings, max_steps, max_tokens, max_cost, max_time)
    key = messages_api.find_key(settings, options.config)
    toolbox = Toolbox(options.settings, ai_screen.AT_TERMINAL, options.host, read_only=read_only)
    model = messages_api.MessagesApi(settings, key)
    if limits.cost_usd is not None and not model.price:
        message = "The price of this model is not known, so a cost limit cannot be kept."
        raise UsageError(message, "Limit the tokens instead, with --max-tokens.")
    gc.enable()

    conversation = Conversation(system_prompt(toolbox), toolbox.definitions)
    transcript = Transcript.begin(conversation, model.name, toolbox.default_host)
    # Bytes of the command line that are not UTF-8 cannot be sent as they are.
    question = Said(toolbox.mask(prompt.encode(errors="replace").decode()))
    transcript.note(question)
    conversation.apply(question)
    with ai_screen.following() as show:

        def listen(event: Event) -> None:
            transcript.note(event)
            show(event)

        outcome = loop.run(conversation, model, toolbox, limits, listen)
    ai_screen.report(outcome, transcript.path, options.json)
    return outcome.stop.exit_code


def _limits(ai: Ai, steps: int | None, tokens: int | None, cost: float | None, time: str | None) -> "Limits":
    from eskit.agent.limits import Limits

    time = ai.max_time if time is None else time
    seconds = None if time is None else parse_duration(time).total_seconds()
    for name, value in {"steps": steps, "tokens": tokens, "cost": cost, "time": seconds}.items():
        if value is not None and not value > 0:
            raise UsageError(f"--max-{name} is {value:g}.", "Give more than 0.")
    return Limits(steps or ai.max_steps, tokens or ai.max_tokens, cost or ai.max_cost, seconds)
