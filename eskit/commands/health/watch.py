"""`eskit health watch`."""

from contextlib import ExitStack
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.errors import UsageError
from eskit.base.units import parse_duration
from eskit.changes.plan import Risk
from eskit.commands.shared.listing import at_least
from eskit.registry.caller import Caller
from eskit.registry.declaration import MANY_HOSTS, operation
from eskit.watch.events import Event

LONGEST_INTERVAL = 86_400


@operation(
    "health watch",
    Risk.READ,
    example="eskit health watch --every 30s --listen 9114",
    is_tool=False,
    view="watch",
    options=MANY_HOSTS,
)
def health_watch(
    caller: Caller,
    *,
    every: Annotated[str, "The time from one round to the next. It grows while replies are slow."] = "30s",
    count: Annotated[int | None, "Stop after this many rounds. Default: never."] = None,
    webhook_env: Annotated[str | None, "Post each event to the address in this environment variable."] = None,
    listen: Annotated[str | None, "Serve /metrics on this port of loopback, or on ADDRESS:PORT."] = None,
    top: Annotated[int | None, "How many of the busiest indices the live screen shows. Default: 10."] = None,
) -> Listing[Event]:
    """Keep watch: tell once when a finding appears, and once when it is gone.

    At a terminal it is a live screen, and in a pipe a line for each event. It never changes a cluster.
    """
    from eskit.watch.running import Watch
    from eskit.watch.webhook import Webhook

    seconds = parse_duration(every).total_seconds()
    if not 0 < seconds <= LONGEST_INTERVAL:
        raise UsageError(f"--every is {every}.", "Give more than 0s, and at most 1d.")
    at_least(1, count=count)
    at_least(0, top=top)
    webhook = None if webhook_env is None else Webhook(webhook_env)
    hosts = caller.hosts()
    watch = Watch(caller.announce)
    with ExitStack() as stack:
        if listen is not None:
            from eskit.watch.listening import serving

            watch.notice(stack.enter_context(serving(listen, watch.statuses)))
        watch.run(hosts, seconds, count, top or 0, webhook)
    return Listing(watch.events)
