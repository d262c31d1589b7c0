"""`eskit index peek`."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Any, Self

from eskit.base.errors import NotFound, ServerError, UsageError, did_you_mean
from eskit.base.text import count, some
from eskit.base.units import parse_duration
from eskit.changes.plan import Risk
from eskit.cluster.model.documents import (
    MOST_GROUPS,
    Found,
    Group,
    Search,
    SearchableField,
    read_search,
    read_searchable_fields,
)
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.selection import split_names
from eskit.registry.declaration import operation

MOST_DOCUMENTS = 100
DATE_TYPES = {"date", "date_nanos"}
USUAL_TIME_FIELDS = ("@timestamp", "timestamp", "time")


@dataclass(frozen=True)
class Peek:
    count: int
    oldest: datetime | None
    newest: datetime | None
    time_field: str | None
    complete: bool
    groups: list[Group]
    documents: list[dict[str, Any]]

    @property
    def exit_code(self) -> int:
        return 0 if self.complete else 1

    def without_values(self, mark: str) -> Self:
        groups = [replace(group, value=mark) for group in self.groups]
        return replace(self, groups=groups, documents=[])


@operation(
    "index peek",
    Risk.READ,
    example="eskit index peek 'logs-*' --since 1d --by host.name",
    agent=True,
    cacheable=False,
    view="peek",
)
def index_peek(
    cluster: Reader,
    name: Annotated[str, "An index, alias, data stream or pattern."],
    *,
    query: Annotated[str | None, "Only documents that match this, such as 'level:error'."] = None,
    since: Annotated[str | None, "Only documents this recent, such as 1h."] = None,
    by: Annotated[
        str | None, "Group by this field. The group that has been quiet longest comes first."
    ] = None,
    time_field: Annotated[str | None, "The field with a document's time. Default: @timestamp."] = None,
    limit: Annotated[int, "How many of the newest documents to show."] = 3,
) -> Peek:
    """Show whether data is arriving, and who stopped: the count, the oldest and newest time, and a few documents."""
    at_least(0, limit=limit)
    if limit > MOST_DOCUMENTS:
        raise UsageError(
            f"--limit is {limit:,}, and a peek shows at most {MOST_DOCUMENTS}.", "Narrow it with --query."
        )
    if not cluster.live:
        raise UsageError(
            f"Host {cluster.host.name} is a capture, which holds no documents.", "Use a live host."
        )
    name = ",".join(split_names([name]))
    fields = _fields(cluster, name)
    time_field = _time_field(cluster, fields, time_field, is_needed=since is not None)
    search = Search(
        query=query,
        since=None if since is None else cluster.now - parse_duration(since),
        time_field=time_field,
        group_field=None if by is None else _group_field(fields, by),
        documents=limit,
    )
    found = _search(cluster, name, search)
    cluster.notices += [*found.gaps, *_left_out(found, by), *_unknown_fields(fields, query)]
    return Peek(
        found.count, found.oldest, found.newest, time_field, not found.gaps, found.groups, found.documents
    )


def _fields(cluster: Reader, name: str) -> dict[str, SearchableField]:
    missing = NotFound(f"No open index, alias or data stream matches '{name}'.", "See `eskit index list`.")
    if name.startswith("_") or not name.strip("."):
        raise missing
    try:
        return read_searchable_fields(cluster, name)
    except ServerError as error:
        if error.kind == "index_not_found_exception":
            raise missing from None
        raise


def _time_field(
    cluster: Reader, fields: dict[str, SearchableField], given: str | None, is_needed: bool
) -> str | None:
    dates = sorted(name for name, field in fields.items() if field.types <= DATE_TYPES)
    listed = f"The date fields are: {some(dates, 10)}." if dates else "No field is a date in every index."
    if given is not None:
        if given not in dates:
            raise UsageError(f"{given} is not a date field in every index that has it.", listed)
        return given
    candidates = [name for name in USUAL_TIME_FIELDS if name in dates] or dates
    if candidates and candidates[0] in USUAL_TIME_FIELDS:
        return candidates[0]
    if len(candidates) == 1:
        cluster.notices.append(f"Times are those of {candidates[0]}, the only date field.")
        return candidates[0]
    hint = f"{listed} Choose one with --time-field." if dates else listed
    if is_needed:
        raise UsageError("--since needs to know which field has a document's time.", hint)
    cluster.notices.append(f"The times are unknown. {hint}")
    return None


def _group_field(fields: dict[str, SearchableField], given: str) -> str:
    """Grouping by text or by _id would load every value into the heap."""
    usable = [
        name
        for name, field in fields.items()
        if field.is_aggregatable and "text" not in field.types and name != "_id"
    ]
    name = next((one for one in (given, f"{given}.keyword") if one in usable), None)
    if name is None and given not in fields:
        raise NotFound(
            f"There is no field named '{given}'.", did_you_mean(given, usable, "See `eskit index fields`.")
        )
    if name is None:
        kind = some(sorted(fields[given].types))
        raise UsageError(
            f"{given} is mapped as {kind}, and cannot be grouped by.", "Choose a keyword or a number."
        )
    if len(fields[name].types) > 1:  # the server may leave out one type's groups without a word
        message = f"{name} has several types in these indices: {some(sorted(fields[name].types))}."
        raise UsageError(message, "Peek at one index. `eskit index fields --conflicts` shows which differ.")
    return name


def _search(cluster: Reader, name: str, search: Search) -> Found:
    try:
        return read_search(cluster, name, search)
    except ServerError as error:
        if error.status == 400 and search.query:
            hint = (
                "--query takes Lucene's syntax, such as level:error AND host:web*. No term may start with *."
            )
            raise UsageError(error.message, hint) from None
        raise


def _left_out(found: Found, by: str | None) -> list[str]:
    notes = []
    if found.in_other_groups:
        notes.append(
            f"Left out: the groups past {MOST_GROUPS}, with {count(found.in_other_groups, 'document')}."
        )
    if found.without_group:
        notes.append(f"In no group, for lack of {by}: {count(found.without_group, 'document')}.")
    return notes


def _unknown_fields(fields: dict[str, SearchableField], query: str | None) -> list[str]:
    """The server matches nothing for them, and gives no error."""
    outside_values = re.sub(r'"[^"]*"|\[[^]]*]', "", query or "")
    named = re.findall(r"(?:^|[\s(+!-])([a-zA-Z@][\w.@-]*):", outside_values)
    return [
        f"There is no field named {name}. {did_you_mean(name, fields)}".strip()
        for name in dict.fromkeys(named)
        if name not in fields
    ]
