"""The MCP SDK's own client, talking to `eskit mcp`."""

import json
import os
import sys

import anyio
from mcp import Client, StdioServerParameters, types

from eskit import mcp_server
from eskit.commands.mcp import describe
from eskit.config.loading import load_config

PROTOCOLS = {"2025-11-25": "legacy", "2026-07-28": "auto"}


def over_stdio(*options):
    return StdioServerParameters(
        command=sys.executable, args=["-m", "eskit", "mcp", *options], env=dict(os.environ)
    )


def in_process(allow_changes=True):
    return mcp_server.build(load_config(), None, allow_changes, describe)


def typing(text):
    return types.ElicitResult(action="accept", content={"confirmation": text})


def talk(server, protocol, scene, person=None, **options):
    """What `scene(client)` gives. `person(form)` answers the forms; without one, the client cannot ask."""

    async def elicit(context, form):
        return person(form)

    async def run():
        callback = elicit if person else None
        async with Client(
            server, mode=PROTOCOLS[protocol], elicitation_callback=callback, **options
        ) as client:
            assert client.protocol_version == protocol
            return await scene(client)

    return anyio.run(run)


def body(result):
    return json.loads(result.content[0].text)
