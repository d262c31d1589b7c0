"""`eskit template list`."""

from collections.abc import Sequence
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.text import count, matcher
from eskit.changes.plan import Risk
from eskit.cluster.model.templates import read_templates, templates_for
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.selection import split_names
from eskit.commands.shared.templates import TemplateKind, TemplateRow, template_row
from eskit.registry.declaration import operation


@operation(
    "template list",
    Risk.READ,
    example="eskit template list --index logs-2026.04.01",
    agent=True,
    columns="name kind priority patterns",
)
def template_list(
    cluster: Reader,
    names: Annotated[Sequence[str], "Names, or patterns with *. Default: all."] = (),
    *,
    kind: TemplateKind = None,
    index: Annotated[str | None, "Only those that a new index of this name would get, weakest first."] = None,
    limit: Limit = None,
) -> Listing[TemplateRow]:
    """List index, component and legacy templates. Use --index to see where an index's settings come from."""
    templates = read_templates(cluster)
    matches = matcher(split_names(names) or ["*"]).match
    found = templates if index is None else templates_for(templates, index)
    rows = [template_row(one) for one in found if matches(one.name) and kind in (None, one.kind)]
    note = f"{count(len(rows), 'template')}." if rows else "No template matches."
    return first(Listing(rows, [note], {"templates": len(rows)}), limit)
