"""`eskit health checks`."""

from eskit.base.data import Listing
from eskit.changes.plan import Risk
from eskit.health.catalog import FindingKind, finding_kinds
from eskit.registry.caller import Caller
from eskit.registry.declaration import operation


@operation("health checks", Risk.READ, example="eskit health checks", columns="id when", options=["csv"])
def health_checks(caller: Caller) -> Listing[FindingKind]:
    """List what a report can find, with the thresholds."""
    return Listing(finding_kinds())
