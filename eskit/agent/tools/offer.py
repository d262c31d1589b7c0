"""What a model is offered: which hosts, which operations, and which of those as tools of their own."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from eskit.agent.tools.schema import HOST, Tool, argument
from eskit.base.data import to_json
from eskit.base.errors import UsageError, did_you_mean
from eskit.changes.plan import Risk
from eskit.config import Config, Host
from eskit.registry.declaration import Operation
from eskit.registry.finding import all_operations

# As compact JSON. The system prompt takes what this leaves of 14,000 bytes.
TOOLS_BYTES = 11_000
NAMES_BYTES = 1_500

# When not all fit, these get a tool of their own, in this order.
COMMON = (
    "health_report",
    "index_list",
    "index_delete",
    "index_show",
    "index_set",
    "index_create",
    "cluster_set",
    "index_expiring",
    "snapshot_list",
    "snapshot_create",
    "repo_list",
    "cache_refresh",
)

ASK_USER = Tool(
    "ask_user",
    "Ask the person for something that you need and cannot look up, such as a name. "
    "Never use it to confirm a change: eskit asks by itself.",
    [argument("question", str)],
)
MOST_QUESTIONS = 8
DELEGATE = Tool(
    "delegate",
    f"Hand up to {MOST_QUESTIONS} questions to read-only helpers, which work at once and return only conclusions. "
    "Each sees nothing but its question. For searches that would fill your context.",
    [argument("questions", list[str]), HOST],
)
COMMAND_RUN = Tool(
    "command_run",
    "Run a command that has no tool of its own. Get its arguments from command_help first.",
    [argument("command", str), argument("arguments", dict[str, Any], default=None), HOST],
)


def offered_hosts(config: Config, named: str | None) -> tuple[dict[str, Host], str | None]:
    """The hosts that a model may know of, and the name of the one that calls go to by default."""
    hosts = {name: host for name, host in config.hosts.items() if host.ai}
    if named is None:
        named = os.environ.get("ESKIT_HOST") or None
    if named is None and hosts and not config.default_host:
        return hosts, next(iter(hosts)) if len(config.hosts) == 1 else None
    chosen = config.host(named)
    if chosen.ai:
        return {chosen.name: chosen} | hosts, chosen.name
    if named is None and hosts:
        return hosts, None
    hint = "Name another with --host, or use the commands, which need no model."
    raise UsageError(f"Host {chosen.name} has ai = false, so a model may not see it.", hint)


def allowed_operations(allow: Sequence[str] | None, read_only: bool = False) -> list[Operation]:
    """The operations that `[ai] allow` names; without that key, those declared fit for the agent."""
    known = {name: operation for name, operation in all_operations().items() if operation.is_tool}
    for name in allow or ():
        if name not in known and name != DELEGATE.name:
            hint = did_you_mean(name, known, "Name commands as they are typed, such as 'index list'.")
            if name.partition(" ")[0] in ("host", "config"):
                hint = "Hosts and the config are for people alone."
            raise UsageError(f"[ai] allow names '{name}', which is not a command that a model can run.", hint)
    allowed = [found for name, found in known.items() if (found.agent if allow is None else name in allow)]
    return [found for found in allowed if found.risk is Risk.READ or not read_only]


def choose_tools(commands: Mapping[str, Tool], extras: Sequence[Tool]) -> list[Tool]:
    """A tool for each command if all fit; else the common ones, and two that reach the rest."""
    everything = [*commands.values(), *extras]
    if _tools_fit(everything):
        return everything

    def offer(direct: list[str]) -> list[Tool]:
        rest = [name for name in commands if name not in direct]
        own = [commands[name] for name in direct]
        if "index_list" in direct:
            own = [tool if tool.name == "index_list" else _without_filter_help(tool) for tool in own]
        return [*own, command_help(rest), COMMAND_RUN, *extras]

    direct: list[str] = []
    for name in COMMON:
        if name in commands and _tools_fit(offer([*direct, name])):
            direct.append(name)
    return offer(direct)


def _without_filter_help(tool: Tool) -> Tool:
    """index_list explains the filters. Saying it all again in each tool would crowd out other tools."""
    parameters = [replace(one, help="") if one.group == "filters" else one for one in tool.parameters]
    if parameters == list(tool.parameters):
        return tool
    return Tool(tool.name, f"{tool.description} Filters are as in index_list.", parameters)


def _tools_fit(tools: list[Tool]) -> bool:
    return len(to_json([tool.definition for tool in tools])) <= TOOLS_BYTES


def command_help(rest: list[str]) -> Tool:
    names = ", ".join(rest)
    if len(names) > NAMES_BYTES:
        names = names[:NAMES_BYTES].rpartition(", ")[0] + " and more"
    about = "A command's name gives its arguments. A word, or nothing, lists commands and what they do."
    description = f"Look up the commands that have no tool of their own: {names}."
    return Tool("command_help", description, [argument("command", str, about, default="")])
