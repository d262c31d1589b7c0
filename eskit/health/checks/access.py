"""Indices that the account may not see, and that the other checks therefore skip."""

from collections.abc import Iterator

from eskit.base.text import count, some
from eskit.cluster.inference.unseen import GRANT
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding


@check("account reach", {"access.limited": "The list of shards names indices that the account may not see."})
def account_reach(unseen: facts.Unseen) -> Iterator[Finding]:
    if not unseen:
        return
    restricted = " System indices take allow_restricted_indices too." if unseen[0][0] == "." else ""
    names = sorted(unseen, key=lambda name: name[0] == ".")
    yield Finding(
        "access.limited",
        "warning",
        f"This report leaves out {count(len(unseen), 'index')} that the account may not see: {some(names)}",
        "The account's index privileges do not cover them, so their blocks, settings, aliases and backups "
        "were not checked.",
        names,
        {"unseen_indices": len(unseen)},
        advice=f"{GRANT}{restricted} If they are not yours to watch, ignore this finding for them in the config.",
    )
