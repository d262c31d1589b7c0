"""`eskit transcript list`."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from eskit.agent import transcript
from eskit.agent.overview import transcript_row
from eskit.agent.transcript import StoredConversation
from eskit.base.data import Listing
from eskit.base.errors import EskitError
from eskit.changes.plan import Risk
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import Options
from eskit.cli.render import output
from eskit.cli.render.results import show_result
from eskit.commands.shared.listing import at_least


@command("transcript list", Risk.READ, example="eskit transcript list --limit 5", shared=["csv"])
def transcript_list(
    options: Options, *, limit: Annotated[int | None, "Show at most this many."] = None
) -> None:
    """List the conversations with the agent, newest first.

    It covers every host, unless --host names some.
    """
    at_least(1, limit=limit)

    def readable() -> Iterator[StoredConversation]:
        for found in transcript.transcripts():
            try:
                yield found.read()
            except EskitError as error:
                output.remark(error.message, "yellow")

    wanted = (past for past in readable() if options.covers(past.start.host))
    rows = [transcript_row(past) for past in islice(wanted, limit)]
    whose = f" for {options.host}" if options.host else ""
    listing = Listing(rows, [] if rows else [f"There is no transcript{whose} yet. `eskit ai` starts one."])
    show_result(listing, options, ("id", "host", "ended", "changes", "question"))
