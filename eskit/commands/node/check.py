"""`eskit node check`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from eskit.base.errors import NotFound, Refused, UsageError
from eskit.base.text import some
from eskit.changes.plan import Risk
from eskit.cluster.model.nodes import Node, read_nodes
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.nodes import one_node
from eskit.commands.shared.stop_concerns import Concern, concerns_about
from eskit.registry.declaration import operation
from eskit.registry.parameters import ONE_OR_MORE


@dataclass(frozen=True)
class StopCheck:
    node: str  # all their names, with commas
    safe_to_stop: bool
    concerns: list[Concern]

    @property
    def exit_code(self) -> int:
        return 0 if self.safe_to_stop else Refused.exit_code


@operation("node check", Risk.READ, example="eskit node check node-2", agent=True, cacheable=False)
def node_check(
    cluster: Reader,
    node: Annotated[Sequence[str], "The nodes, by name or id.", ONE_OR_MORE] = (),
    *,
    attribute: Annotated[
        Sequence[str], "Also every node with this attribute, such as zone=a. May be repeated.", ONE_OR_MORE
    ] = (),
) -> StopCheck:
    """Say whether nodes are safe to stop now, all at once: before a restart, or to see what losing a zone would do.

    It looks at sole copies, the master quorum, disks, recoveries and snapshots. Exit 3 means not safe.
    """
    if not node and not attribute:
        raise UsageError("No node is named.", "Name one or more, or give --attribute KEY=VALUE.")
    chosen = [one_node(cluster, name) for name in node]
    for pair in attribute:
        chosen += _with_attribute(cluster, pair)
    going = sorted({one.id: one for one in chosen}.values(), key=lambda one: one.name)
    concerns = concerns_about(cluster, going)
    names = ", ".join(one.name for one in going)
    return StopCheck(names, not any(concern.blocks for concern in concerns), concerns)


def _with_attribute(cluster: Reader, pair: str) -> list[Node]:
    key, _, value = (part.strip() for part in pair.partition("="))
    if not key or not value:
        raise UsageError(
            f"'{pair}' is not an attribute with a value.", "Write it as KEY=VALUE, such as zone=a."
        )
    key, nodes = key.removeprefix("node.attr."), read_nodes(cluster)
    found = [one_node(cluster, one.id) for one in nodes if one.attributes.get(key) == value]
    if found:
        return found
    values = sorted({one.attributes[key] for one in nodes if key in one.attributes})
    keys = sorted({name for one in nodes for name in one.attributes})
    hint = (
        f"Its values are: {some(values, 20)}."
        if values
        else f"The attributes are: {some(keys, 20) or 'none'}."
    )
    raise NotFound(f"No node has {key}={value}.", hint)
