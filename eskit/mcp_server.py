"""The toolbox as an MCP server. A change is put to the person through the client's elicitation."""

import secrets
import sys
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn, cast

import anyio
from anyio.to_thread import run_sync
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from eskit import __version__
from eskit.agent.prompt import system_prompt
from eskit.agent.tools import results
from eskit.agent.tools.results import Draft, Result
from eskit.agent.tools.schema import tool_of
from eskit.agent.tools.toolbox import Person, Toolbox, ToolCall
from eskit.agent.tools.values import hide_values
from eskit.base.errors import NobodyToAsk
from eskit.base.text import inline, printable, some
from eskit.changes import gate
from eskit.changes.gate import Proposal
from eskit.changes.journal import Origin
from eskit.changes.plan import Risk
from eskit.config import Config
from eskit.mcp_input import Oversize, messages
from eskit.mcp_progress import reported, waiting
from eskit.registry.command_lines import command_line

FIELD = "confirmation"
MOST_UNANSWERED = 100
Context = ServerRequestContext[Any, Any]
Describe = Callable[[Proposal], str]


class _Unconfirmed(NobodyToAsk):
    """Carries a plan out of the toolbox to be confirmed. The answer may come with a later request, or never."""

    def __init__(self, proposal: Proposal) -> None:
        super().__init__("The change needs a confirmation.")
        self.proposal = proposal


def _hand_over(proposal: Proposal) -> NoReturn:
    raise _Unconfirmed(proposal)


@dataclass(frozen=True)
class _Shown:
    call: ToolCall
    proposal: Proposal


class _Service:
    def __init__(self, config: Config, host: str | None, allow_changes: bool, describe: Describe) -> None:
        person = Person(_hand_over, waiting=waiting)
        self.toolbox = Toolbox(config, person, host, read_only=not allow_changes, front_end="mcp")
        # Clients grant rights tool by tool, so no command hides behind command_run.
        self.toolbox.tools = {name: tool_of(op) for name, op in self.toolbox.operations.items()}
        self._describe = describe
        self._unanswered: dict[str, _Shown] = {}

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[self._listed(name) for name in self.toolbox.tools])

    def _listed(self, name: str) -> types.Tool:
        tool, operation = self.toolbox.tools[name], self.toolbox.operations[name]
        schema = tool.definition["input_schema"]
        # Not every client shows its model the instructions, which name the hosts.
        hosts = f"One of: {some(self.toolbox.hosts, 10)}. Default: {self.toolbox.default_host or 'none'}."
        properties = schema["properties"] | {"host": {"type": "string", "description": hosts}}
        reads = operation.risk is Risk.READ
        # To MCP, whatever does more than add is destructive.
        hints = types.ToolAnnotations(
            read_only_hint=reads, destructive_hint=not (reads or operation.only_adds)
        )
        return types.Tool(
            name=name,
            description=tool.description,
            input_schema=schema | {"properties": properties},
            annotations=hints,
        )

    async def call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        call = ToolCall(f"mcp-{secrets.token_hex(8)}", params.name, params.arguments or {})
        if params.request_state is not None:
            shown = self._unanswered.pop(params.request_state, None)
            if not shown or (shown.call.name, shown.call.arguments) != (call.name, call.arguments):
                message = "That confirmation is used up, or is not for this call, so nothing ran."
                return self._refuse(call, message, "Call the tool again to get a new plan.")
            return await self._settle(context, shown, (params.input_responses or {}).get(FIELD))
        try:
            return _reply(await reported(context, partial(self.toolbox.call, call), self._for_client))
        except _Unconfirmed as unconfirmed:
            return await self._ask(context, _Shown(call, unconfirmed.proposal))

    async def _ask(self, context: Context, shown: _Shown) -> types.CallToolResult | types.InputRequiredResult:
        session, call, proposal = context.session, shown.call, shown.proposal
        by_hand = f"The person can run it at a terminal: {command_line(proposal.call, proposal.host)}"
        forms = types.ElicitationCapability(form=types.FormElicitationCapability())
        if not session.check_client_capability(types.ClientCapabilities(elicitation=forms)):
            return self._refuse(
                call, "Nothing was changed: this client cannot ask a person to confirm.", by_hand
            )
        form = self._form(proposal)
        if session.can_send_request:
            try:
                answer = await session.elicit_form(form.message, form.requested_schema, context.request_id)
            except (MCPError, ValueError):
                return self._refuse(
                    call, "Nothing was changed: the client failed to ask the person.", by_hand
                )
            return await self._settle(context, shown, answer)
        # From protocol 2026-07-28, the client calls again with the answer. It could alter any state that
        # it is handed, so the plan stays here, under a token that works once.
        token = secrets.token_urlsafe()
        self._unanswered[token] = shown
        if len(self._unanswered) > MOST_UNANSWERED:
            del self._unanswered[next(iter(self._unanswered))]
        question = types.ElicitRequest(params=form)
        return types.InputRequiredResult(input_requests={FIELD: question}, request_state=token)

    def _form(self, proposal: Proposal) -> types.ElicitRequestFormParams:
        """A field to type in, with no default, so that accepting an untouched form confirms nothing."""
        title = printable(f"Type {proposal.confirmation} to confirm")
        about = "Any other text declines, and goes to the model as instructions."
        field = {"type": "string", "title": title, "description": about}
        return types.ElicitRequestFormParams(
            message=f"{self._describe(proposal)}\n{title}.",
            requested_schema={"type": "object", "properties": {FIELD: field}, "required": [FIELD]},
        )

    async def _settle(self, context: Context, shown: _Shown, answer: object) -> types.CallToolResult:
        typed = None
        if isinstance(answer, types.ElicitResult) and answer.action == "accept":
            typed = (answer.content or {}).get(FIELD)
        text = typed.strip() if isinstance(typed, str) else ""
        proposal = shown.proposal

        def settle() -> Draft:
            if not proposal.is_confirmed_by(text):
                return results.of_decline("" if text.lower() in ("n", "no", "y", "yes") else text)
            with waiting() as wait_options:
                receipt = gate.commit(proposal, Origin("mcp", shown.call.id), wait_options)
            return results.of_receipt(receipt, proposal.plan)

        first = proposal.plan.summary if proposal.is_confirmed_by(text) else ""
        work = partial(self.toolbox.attempt, shown.call, settle)
        return _reply(await reported(context, work, self._for_client, first))

    def _for_client(self, progress: str) -> str:
        """A client may show it to its model."""
        return inline(self.toolbox.mask(hide_values(progress)))

    def _refuse(self, call: ToolCall, message: str, hint: str) -> types.CallToolResult:
        return _reply(self.toolbox.attempt(call, lambda: results.of_error(message, hint)))


def _reply(result: Result) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=result.content)], is_error=result.is_error)


def build(config: Config, host: str | None, allow_changes: bool, describe: Describe) -> Server[Any]:
    """`describe` gives a plan as the person is to read it."""
    service = _Service(config, host, allow_changes, describe)
    return Server(
        "eskit",
        version=__version__,
        instructions=system_prompt(service.toolbox),
        on_list_tools=service.list_tools,
        on_call_tool=service.call_tool,
    )


def serve(server: Server[Any]) -> None:
    """Until stdin closes. Meanwhile, the SDK sends stray output to stderr."""

    async def run() -> None:
        async def lines() -> AsyncIterator[str]:
            incoming = messages(sys.stdin.buffer)
            while message := await run_sync(next, incoming, None):
                if isinstance(message, Oversize):
                    await writing.send(_refusal(message))
                else:
                    yield message

        async with stdio_server(cast(Any, lines())) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)


def _refusal(message: Oversize) -> SessionMessage:
    error = types.ErrorData(
        code=types.INVALID_REQUEST, message=f"{message.error.message} {message.error.hint}"
    )
    return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=message.id, error=error))
