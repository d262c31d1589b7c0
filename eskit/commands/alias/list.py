"""`eskit alias list`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from eskit.base.data import Listing
from eskit.base.text import matcher
from eskit.changes.plan import Risk
from eskit.cluster.model.indices import read_aliases
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.aliases import one_alias
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.selection import split_names
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class AliasRow:
    name: str
    index: str
    takes_writes: bool
    filter: dict[str, Any] | None
    index_routing: str | None
    search_routing: str | None


@operation(
    "alias list",
    Risk.READ,
    example="eskit alias list 'logs*'",
    agent=True,
    columns="name index takes_writes filter",
)
def alias_list(
    cluster: Reader,
    names: Annotated[Sequence[str], "Alias names, or patterns with *. Default: all."] = (),
    *,
    hidden: Annotated[bool, "Let patterns match hidden and system aliases."] = False,
    limit: Limit = None,
) -> Listing[AliasRow]:
    """List aliases, with the indices behind each and the one that takes its writes."""
    patterns = split_names(names) or ["*"]
    for name in patterns:
        if "*" not in name:
            one_alias(cluster, name)
    wanted = matcher(patterns).match
    rows = []
    for name, alias in read_aliases(cluster).items():
        if not wanted(name):
            continue
        for index, member in alias.members.items():
            is_hidden = name[0] == "." or member.get("is_hidden")
            if is_hidden and not hidden and name not in patterns:
                continue
            row = AliasRow(
                name=name,
                index=index,
                takes_writes=index == alias.write_index,
                filter=member.get("filter"),
                index_routing=member.get("index_routing"),
                search_routing=member.get("search_routing"),
            )
            rows.append(row)
    return first(Listing(rows, [] if rows else ["No alias matches."]), limit)
