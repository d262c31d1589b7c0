"""`eskit alias remove`."""

from collections.abc import Sequence
from typing import Annotated

from eskit.base.errors import NotFound, Refused
from eskit.base.text import matcher, shell_line, some
from eskit.changes.plan import Plan, Risk
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.aliases import AliasName, alias_plan, one_alias
from eskit.commands.shared.selection import split_names
from eskit.registry.declaration import operation


@operation("alias remove", Risk.MODIFY, example="eskit alias remove logs logs-000001", agent=True)
def alias_remove(
    cluster: Reader,
    alias: AliasName,
    names: Annotated[Sequence[str], "The indices to take out, by name or pattern. Default: all."] = (),
) -> Plan:
    """Take indices out of an alias, or remove the alias. The indices and their documents stay."""
    found = one_alias(cluster, alias)
    patterns = split_names(names) or ["*"]
    for pattern in patterns:
        if not any(map(matcher([pattern]).match, found.members)):
            raise NotFound(f"No index of {alias} matches '{pattern}'.", f"It has {some(found.members, 5)}.")
    leaving = matcher(patterns).match
    after = {name: member for name, member in found.members.items() if not leaving(name)}
    write_index = found.declared_write_index
    if after and write_index and write_index not in after:
        hint = f"Choose another first: `{shell_line('eskit alias set --write-index INDEX', alias)}`."
        raise Refused(f"Will not take out {write_index}: it is the write index of {alias}.", hint)
    return alias_plan(cluster, alias, found.members, after, [])
