"""`eskit ai` for several hosts: choosing them, and showing each answer as it comes."""

from dataclasses import replace
from functools import partial

from eskit.agent.events import Called, Event
from eskit.agent.fleet import STEPS_FOR_A_HOST, Fleet, FleetObserver, HostAnswer
from eskit.agent.limits import Limits
from eskit.agent.session import Agent
from eskit.base.errors import UsageError
from eskit.base.text import some
from eskit.cli.framework.options import Options
from eskit.cli.interactive import piped
from eskit.cli.render import ai_screen, output


def ask_all(options: Options, agent: Agent, limits: Limits, prompt: str, steps_given: bool) -> int:
    hosts = _hosts(options)
    if not steps_given:
        limits = replace(limits, steps=max(limits.steps, STEPS_FOR_A_HOST * len(hosts) + 1))
    observer = FleetObserver(_show_call, partial(_show_answer, options.json), ai_screen.following)
    fleet = Fleet(agent, hosts, limits, observer)
    answer = fleet.ask(prompt, piped.context(fleet.mask.pasted))
    if options.json:
        each = [{"host": one.host} | ai_screen.as_data(one.result, one.transcript) for one in answer.hosts]
        output.say_json(ai_screen.as_data(answer.whole, answer.transcript) | {"hosts": each})
    elif answer.whole.answer:
        output.say("== All hosts", bold=True)
        ai_screen.show_answer(answer.whole)
    ai_screen.show_stop(answer.whole.stop)
    ai_screen.show_footer(answer.whole, answer.transcript)
    return answer.whole.stop.exit_code


def _hosts(options: Options) -> list[str]:
    hosts = options.hosts()
    hidden = [host.name for host in hosts if not host.ai]
    if hidden:
        if len(hidden) == len(hosts) or not (options.all_hosts or options.tag):
            hint = "Name other hosts, or use the commands, which need no model."
            raise UsageError(f"A model may not see a host with ai = false: {some(hidden)}.", hint)
        output.remark(f"Left out, since they have ai = false: {some(hidden, 20)}.", "yellow")
    return [host.name for host in hosts if host.ai]


def _show_call(host: str, event: Event) -> None:
    if isinstance(event, Called):
        ai_screen.indented(ai_screen.call_line(event.call), f"{host}> ", "cyan")


def _show_answer(as_json: bool, answer: HostAnswer) -> None:
    if not as_json:
        output.say(f"== {answer.host}", bold=True)
        ai_screen.show_answer(answer.result)
    ai_screen.show_stop(answer.result.stop, f"{answer.host}: ")
