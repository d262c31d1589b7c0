"""Aliases and data streams that lead nowhere."""

import re
from collections.abc import Iterator

from eskit.base.text import shell_line, shell_word, some
from eskit.changes.plan import Call
from eskit.cluster.inference.rollover import ALIAS_KEYS
from eskit.cluster.inference.usage import FOR_SEARCHES, FOR_WRITES, ROLLED, in_order
from eskit.cluster.model.indices import Alias
from eskit.cluster.model.settings import Settings
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding

MOST_OPENED = 10


def _rollover_aliases(settings: Settings) -> list[str]:
    return [settings[key] for key in ALIAS_KEYS if settings.get(key)]


def _meant_for_writes(alias: Alias, settings: dict[str, Settings], write_indices: set[str | None]) -> bool:
    if any(alias.name in _rollover_aliases(settings.get(name, {})) for name in alias.members):
        return True
    if FOR_WRITES.search(alias.name):
        return True
    if FOR_SEARCHES.search(alias.name) or not write_indices.isdisjoint(alias.members):
        return False  # another alias takes the writes
    if any(member.get("is_write_index") is False for member in alias.members.values()):
        return True
    matches = [ROLLED.fullmatch(name) for name in alias.members]
    stems = {found[1] if found else None for found in matches}
    return len(stems) == 1 and None not in stems and not any("filter" in m for m in alias.members.values())


@check(
    "write aliases",
    {
        "writes.no-write-index": "An alias that is meant for writes has no write index: it is a rollover alias, "
        "is named like one, or has members marked is_write_index false. An alias for searches needs none."
    },
)
def write_aliases(
    aliases: facts.Aliases, indices: facts.Indices, settings: facts.IndexSettings
) -> Iterator[Finding]:
    if any(own.get("index.blocks.metadata") == "true" for own in settings.values()):
        return  # the block, which is reported, hides its index from every alias
    write_indices = {alias.write_index for alias in aliases.values() if not FOR_SEARCHES.search(alias.name)}
    unclear = []
    for name, alias in aliases.items():
        # Elasticsearch lists the aliases of data streams here too.
        if alias.write_index or name[0] == "." or not alias.members.keys() <= indices.keys():
            continue
        if not _meant_for_writes(alias, settings, write_indices):
            if not FOR_SEARCHES.search(name) and write_indices.isdisjoint(alias.members):
                unclear.append(name)
            continue
        newest = _newest_member(alias, settings)
        on_purpose = len(alias.members) > 1 and all("is_write_index" in m for m in alias.members.values())
        shut = (
            indices[newest].status == "close" or settings.get(newest, {}).get("index.blocks.write") == "true"
        )
        yield Finding(
            "writes.no-write-index",
            "critical",
            f"Alias {name} has no write index, so writes through it fail",
            f"None of its indices has is_write_index = true. The newest is {newest}.",
            [name],
            {
                "is_write_index": {
                    m: alias.members[m].get("is_write_index") for m in list(alias.members)[-10:]
                }
            },
            [Call("alias set", {"alias": name, "write_index": newest})],
            f"{newest} was shut to writes: a new index may suit better." if shut else "",
            automatic=not shut
            and bool(ROLLED.fullmatch(newest) or FOR_WRITES.search(name) or not on_purpose),
        )
    if unclear:
        yield Finding(
            "writes.no-write-index",
            "info",
            f"Writes through {some(unclear)} would fail, which is fine if clients only search there",
            "Each has several indices, and none of them has is_write_index = true.",
            unclear,
            advice="If clients write there: `eskit alias set ALIAS --write-index INDEX`.",
        )


def _newest_member(alias: Alias, settings: dict[str, Settings]) -> str:
    """By the numbers in the names if the members are one series, else by the time of creation."""
    if len({re.sub(r"\d+", "", member) for member in alias.members}) == 1:
        return max(alias.members, key=in_order)
    return max(alias.members, key=lambda name: _creation_date(settings, name))


def _creation_date(settings: dict[str, Settings], index: str) -> int:
    return int(settings.get(index, {}).get("index.creation_date", 0))


@check(
    "closed indices",
    {
        "writes.closed": "A write index is closed, or a closed index behind an alias or data stream fails its "
        f"searches. No more than {MOST_OPENED} are opened unasked."
    },
)
def closed_indices(
    indices: facts.Indices, aliases: facts.Aliases, streams: facts.Streams, usage: facts.Usage
) -> Iterator[Finding]:
    closed = {
        name for name, index in indices.items() if index.status == "close" and name not in usage.internal
    }
    behind = {name: list(alias.members) for name, alias in aliases.items()}
    behind |= {name: stream.indices for name, stream in streams.items()}
    if write_indices := sorted(closed & usage.written.keys()):
        yield Finding(
            "writes.closed",
            "critical",
            f"Writes fail with index_closed_exception: {some(write_indices)}",
            f"{some(f'{name} is closed, and is {usage.written[name]}' for name in write_indices)}.",
            [
                *write_indices,
                *(front for front, members in behind.items() if not set(write_indices).isdisjoint(members)),
            ],
            {"status": "close"},
            [Call("index open", {"names": write_indices})],
        )
    closed -= usage.written.keys()
    # An alias with nothing open behind it was put away along with its indices.
    broken = [
        f
        for f, members in behind.items()
        if not closed.isdisjoint(members) and not closed.issuperset(members)
    ]
    if names := sorted({member for front in broken for member in behind[front] if member in closed}):
        yield Finding(
            "writes.closed",
            "warning",
            f"Searches through {some(broken)} fail with index_closed_exception",
            f"Closed, and still behind it: {some(names)}.",
            [*names, *broken],
            {"status": "close"},
            [Call("index open", {"names": names})],
            _keep_closed_advice([aliases[front] for front in broken if front in aliases], names),
            automatic=len(names) <= MOST_OPENED,
        )


def _keep_closed_advice(aliases: list[Alias], closed: list[str]) -> str:
    """Only for aliases: a backing index cannot be taken out of its data stream this way."""
    if not aliases:
        return ""
    index = next(name for name in closed if name in aliases[0].members)
    line = f"{shell_line('eskit alias remove', aliases[0].name)} {shell_word(index)}"
    return f"To keep an index closed, take it out of the alias, as with `{line}`."


@check(
    "alias names",
    {"writes.name-taken": "An index has the name that a rollover alias, or a template's alias, needs."},
)
def alias_names(
    indices: facts.Indices,
    settings: facts.IndexSettings,
    usage: facts.Usage,
    aliases: facts.Aliases,
    templates: facts.Templates | None = None,
) -> Iterator[Finding]:
    claims = {}
    write_indices = {alias.write_index for alias in aliases.values()}
    for prefix, (*_, newest) in usage.series.items():
        if ROLLED.fullmatch(newest) and newest not in write_indices:
            made = _creation_date(settings, newest)
            for name in (prefix[:-1], f"{prefix}write"):
                if _creation_date(settings, name) > made:
                    claims[name] = f"the rollover series {prefix}* has no write alias"
    for name, own in settings.items():
        claims |= dict.fromkeys(_rollover_aliases(own), f"it is the rollover_alias of {name}")
    for template in templates or ():
        claims |= dict.fromkeys(template.aliases, f"template {template.name} gives new indices that alias")
        claims |= dict.fromkeys(
            _rollover_aliases(template.settings), f"it is the rollover_alias in template {template.name}"
        )
    for name in sorted(claims.keys() & indices.keys()):
        yield Finding(
            "writes.name-taken",
            "warning",
            f"{name} is an index where an alias should be, so new indices do not take over from it",
            f"{name} is a concrete index, but {claims[name]}. A write to a missing alias creates one.",
            [name],
            {"docs": indices[name].docs},
            advice=f"Pause the writers, reindex {name} into the newest index of the series, delete {name}, and "
            "create the alias with `eskit alias set NAME --write-index INDEX`.",
        )
