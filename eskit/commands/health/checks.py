"""`eskit health checks`."""

from eskit.base.data import Listing
from eskit.changes.plan import Risk
from eskit.cli.framework import reading
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import Options
from eskit.health.catalog import finding_kinds


@command("health checks", Risk.READ, example="eskit health checks", shared=["csv"])
def checks(options: Options) -> None:
    """List what a report can find, with the thresholds."""
    reading.show(Listing(finding_kinds()), options, ("id", "when"))
