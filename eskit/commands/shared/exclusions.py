"""What `--exclude` protects, and what becomes of an exclusion that protects nothing."""

import re
from collections.abc import Collection, Container, Sequence

from eskit.base.errors import UsageError, did_you_mean
from eskit.base.text import matcher

NEAR = 0.75  # stricter than a suggestion: names under one pattern share a prefix, and so are all alike


def exclusions(
    names: Sequence[str],
    matched: set[str],
    existing: Container[str],
    groups: dict[str, Collection[str]],
    changing: bool,
) -> tuple[set[str], list[str]]:
    """What to leave out of the matched names, and notes. Before a change, a likely typo is an error."""
    matches = matcher(names).match
    excluded = set(filter(matches, matched))
    excluded.update(member for name, members in groups.items() if matches(name) for member in members)
    meant = matched | {name for name, members in groups.items() if not matched.isdisjoint(members)}
    notes = []
    for name in names:
        if "*" in name or name in existing or name in groups:
            continue
        near = _mistyped(name, meant) if changing else None
        if near:
            message = f"--exclude {name} names nothing, so it would not protect {near}."
            raise UsageError(message, f"Did you mean {near}? If not, take the exclusion out.")
        notes.append(f"--exclude {name} names nothing. {did_you_mean(name, meant)}".strip())
    return excluded, notes


def _mistyped(name: str, meant: set[str]) -> str | None:
    """The name that was probably meant. A difference only in digits is no typo, but an old date in a cron job."""
    from difflib import get_close_matches

    if re.sub("[0-9]", "", name) in {re.sub("[0-9]", "", other) for other in meant}:
        return None
    return next(iter(get_close_matches(name.lower(), meant, n=1, cutoff=NEAR)), None)
