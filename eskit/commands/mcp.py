"""`eskit mcp`: the agent's tools for other clients."""

import gc
import io
import signal
from typing import TYPE_CHECKING, Annotated

from eskit.base.errors import UsageError, require_extra
from eskit.changes.plan import Risk
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import Options
from eskit.cli.render import output

if TYPE_CHECKING:
    from eskit.changes.gate import Proposal


@command("mcp", Risk.DESTROY, example="eskit mcp --host prod")
def mcp(
    options: Options,
    *,
    allow_changes: Annotated[bool, "Offer changes too. The client asks you to confirm each."] = False,
) -> None:
    """Serve the agent's tools to an MCP client.

    The client starts this command, and talks to it over stdin and stdout. It is read-only without
    --allow-changes. A protected host always refuses, and so does eskit when the client cannot ask you.
    """
    require_extra("mcp", "mcp")
    from eskit import mcp_server

    if options.many_hosts:
        raise UsageError("--host names one host: the default.", "Each call may name any other.")
    server = mcp_server.build(options.settings, options.host, allow_changes, describe)
    gc.enable()
    # The thread that reads stdin cannot be interrupted, and would hold up the exit. The journal of a
    # change is made to outlive a kill.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    output.tell(f"Serving MCP on stdin and stdout, {'with changes' if allow_changes else 'read-only'}.")
    mcp_server.serve(server)


def describe(proposal: "Proposal") -> str:
    from eskit.cli.render import plans

    text = io.StringIO()
    plans.show_plan(proposal, text)
    return text.getvalue()
