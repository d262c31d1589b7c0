"""A look at an index's documents."""

import json
import sys
from dataclasses import dataclass
from datetime import UTC, datetime

from eskit.base.text import count
from eskit.base.units import show_duration
from eskit.cli.framework.invocation import Invocation
from eskit.cli.render import output, results, tables
from eskit.cluster.model.documents import Group


def view(invocation: Invocation) -> int:
    if invocation.options.json or invocation.options.many_hosts:
        return results.view(invocation)
    peek = invocation.run()
    documents = count(peek.count, "document")
    output.say(documents if peek.complete else f"At least {documents}", bold=True)
    for label, moment in (("Oldest", peek.oldest), ("Newest", peek.newest)):
        if moment:
            output.say(f"{label}  {_with_age(moment)}")
    if peek.groups:
        output.say()
        tables.show_rows([_row(group) for group in peek.groups])
    for document in peek.documents:
        output.say()
        output.say(output.wrap(json.dumps(document, ensure_ascii=False), sys.stdout, "", "  "))
    code: int = peek.exit_code
    return code


def _with_age(moment: datetime) -> str:
    age = datetime.now(UTC) - moment
    when = f"{show_duration(age)} ago" if age.total_seconds() >= 0 else f"{show_duration(-age)} IN THE FUTURE"
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC, {when}"


@dataclass(frozen=True)
class _GroupRow:
    value: str
    count: int
    newest: str | None


def _row(group: Group) -> _GroupRow:
    return _GroupRow(str(group.value), group.count, _with_age(group.newest) if group.newest else None)
