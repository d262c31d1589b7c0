"""Aliases that show documents twice, or show old ones."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from eskit.base.text import count, some
from eskit.changes.plan import Call
from eskit.cluster.inference.families import Family, build_of, by_age
from eskit.cluster.inference.field_counts import LEAST_DOCS, Overlap
from eskit.cluster.inference.name_dates import NameDate, date_in
from eskit.cluster.inference.twins import Twins
from eskit.cluster.model.indices import Alias, Index
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.definitions import inputs
from eskit.health.checks.definitions.inputs import MANY_LOST, by_size, docs_in
from eskit.health.finding import Finding

SIMILAR, COMPLETE = 0.5, 0.95
_FOR_THE_PAST = re.compile(
    r"(?:^|[-_.])(?:v?\d+|q\d|old|prev(?:ious)?|last|yesterday|archived?|history|backup|rollback|legacy|warm|cold"
    r"|frozen|fy\d+|h[12]|spring|summer|autumn|fall|winter)(?:$|[-_.])"
)
_PUT_ASIDE = re.compile(
    r"(?:^|[-_.])(?:old|copy|clone|tmp|temp|backup|bak|restored|partial|shrink|shrunk)(?:$|[-_.])"
)
_ROLE_WORDS = re.compile(r"\b(?:writer?|writes|ingest|read|search|all|current|latest|today|alias)\b|[\d\s]+")
_IN_TURNS = re.compile(r"(?:^|[-_.])(?:blue|green|a|b)$")
_AN_ID = re.compile(r"(?:^|[._])id$|[a-z]Id$")
_NOT_YET = re.compile(r"next|new|staging|preview|candidate|build")


@check(
    "alias overlap",
    {
        "aliases.duplicates": "An alias covers two builds of the same data: they share most values of an identifying "
        f"field or, where that cannot be counted, are named as builds and one has {SIMILAR:.0%} of the other's "
        f"documents. Critical from {MANY_LOST:,} documents."
    },
)
def alias_overlap(
    twins: inputs.Twins, sample: inputs.Mappings | None = None, counts: inputs.Counts | None = None
) -> Iterator[Finding]:
    for one in twins:
        overlaps = counts.overlaps.get(one.pair, {}) if counts else {}
        mapping = sample.by_index.get(one.newer.name) if sample else None
        types = {path: mapping.fields[path].type for path in overlaps if mapping}
        proof = _proof(one, overlaps, types, mapping.time_field if mapping else None)
        if proof:
            yield _duplicates(one, proof)


def _proof(twins: Twins, overlaps: dict[str, Overlap], types: dict[str, str], time_field: str | None) -> str:
    """Why they seem to hold the same documents; nothing if they do not."""
    older, newer = twins.older[-1].docs or 0, twins.newer.docs or 0
    if time_field in overlaps and overlaps[time_field].together and not overlaps[time_field].shared:
        return ""  # events of different times
    identifying = {
        path: one
        for path, one in overlaps.items()
        if types[path] != "date" and one.older >= 0.9 * older and one.newer >= 0.9 * newer
    }
    for path, one in identifying.items():
        is_id = types[path] == "keyword" or _AN_ID.search(path)
        is_sure = twins.named_as_builds or (is_id and one.shared >= LEAST_DOCS and not time_field)
        if is_sure and one.shared >= SIMILAR * min(one.older, one.newer):
            return f"About {one.shared:,} values of {path}, which is unique in each, are in both."
    if identifying or not twins.named_as_builds or min(older, newer) < SIMILAR * max(older, newer):
        return ""
    return "That is judged by their names and counts: no ids were compared."


def _duplicates(twins: Twins, proof: str) -> Finding:
    alias, newer = twins.alias, twins.newer
    older = [index.name for index in twins.older]
    held = ", ".join(f"{index.name} ({index.docs:,})" for index in [*twins.older[-2:], newer])
    fix = []
    advice = "Make the rebuild take the old index out of the alias, in the request that adds the new one."
    if alias.declared_write_index in older:
        advice = f"Writes still go to {alias.declared_write_index}. Take out the build that is not current."
    elif (newer.docs or 0) < COMPLETE * (twins.older[-1].docs or 0):
        advice = (
            f"{newer.name} has fewer documents, and may be unfinished. Take one of them out of the alias."
        )
    else:
        fix = [Call("alias remove", {"alias": alias.name, "names": older})]
    return Finding(
        "aliases.duplicates",
        by_size(min(docs_in(twins.older), newer.docs or 0), MANY_LOST),
        f"Searches through alias {alias.name} count documents twice",
        f"It covers both the old and the new build of the same documents: {held}. {proof}",
        [alias.name, *older, newer.name],
        {"docs": {index.name: index.docs for index in [*twins.older[-9:], newer]}},
        fix,
        advice,
        automatic=False,
    )


@check(
    "stale aliases",
    {
        "aliases.stale": "An alias leaves out the newer indices of its series, or stays on a build although a newer "
        f"one has {COMPLETE:.0%} of its documents; info if that has fewer, or the builds take turns, "
        "as blue and green do. Aliases that are named for the past do not count, nor does a newer index "
        "that has an unrelated alias."
    },
)
def stale_aliases(
    aliases: facts.Aliases, indices: facts.Indices, successions: inputs.Successions, now: facts.Now
) -> Iterator[Finding]:
    places = {
        index.name: (family, place)
        for family in successions
        if family.kind == "series"
        for place, index in enumerate(family.members)
    }
    builds = defaultdict(list)
    for index in indices.values():
        if index.docs and not index.hidden and not _PUT_ASIDE.search(index.name):
            builds[build_of(index.name)].append(index)
    latest = {stem: max(same, key=by_age) for stem, same in builds.items()}
    staged = {name for alias in aliases.values() if _NOT_YET.search(alias.name) for name in alias.members}
    aliases_of = defaultdict(set)
    for alias in aliases.values():
        for name in alias.members:
            aliases_of[name].add(alias.name)

    def is_anothers(newer: Index, current: Index, alias: Alias) -> bool:
        """Whether the newer index belongs to another tenant or purpose, as its own aliases show."""
        ours = {"", _subject(alias.name), _subject(build_of(newer.name))}
        return any(_subject(name) not in ours for name in aliases_of[newer.name] - aliases_of[current.name])

    for alias in aliases.values():
        if alias.name.startswith(".") or _FOR_THE_PAST.search(alias.name):
            continue
        ends: dict[str, tuple[Family, int]] = {}
        for name in alias.members.keys() & places.keys():
            family, place = places[name]
            ends[family.name] = family, max(place, ends.get(family.name, (family, 0))[1])
        for _, (family, place) in sorted(ends.items()):
            last = family.members[place]
            later = [index for index in family.members[place + 1 :] if _has_begun(index, now)]
            left_out = [index for index in later if not is_anothers(index, last, alias)]
            if left_out and staged.isdisjoint(index.name for index in left_out):
                yield from _behind_series(alias, family, last, left_out)
        if len(alias.members) == 1 and not ends:
            current = indices.get(next(iter(alias.members)))
            newer = latest.get(build_of(current.name)) if current else None
            if not current or not newer or newer.name in staged or is_anothers(newer, current, alias):
                continue
            if by_age(newer) > by_age(current):
                yield from _behind_build(alias, current, newer)


def _subject(name: str) -> str:
    """`logs` for `logs-write` and for `logs-2026.03.01`."""
    return _ROLE_WORDS.sub("", re.sub(r"[-_.]", " ", name))


def _has_begun(index: Index, now: datetime) -> bool:
    dated = date_in(index.name)
    return bool(index.docs) and not (isinstance(dated, NameDate) and dated.start > now)


def _behind_series(alias: Alias, family: Family, last: Index, left_out: list[Index]) -> Iterator[Finding]:
    if len(alias.members) == 1 and len(left_out) == 1:
        yield from _behind_build(alias, last, left_out[0])
        return
    names = [index.name for index in left_out]
    arguments = {"alias": alias.name, "names": names}
    if len(alias.members) == 1:
        call = Call("alias set", arguments | {"names": names[-1:], "move": True})
    else:
        call = Call("alias set", arguments)
    yield Finding(
        "aliases.stale",
        by_size(docs_in(left_out)),
        f"Alias {alias.name} shows stale data: it leaves out the newer indices of {family.name}",
        f"It ends at {last.name}. Missing from it, with {count(docs_in(left_out), 'document')}: {some(names)}.",
        [alias.name, *names],
        {"ends_at": last.name, "left_out": names[:10]},
        [call],
        "An alias gets new indices only from a template's aliases, or from whatever creates them. Add it there.",
        automatic=False,
    )


def _behind_build(alias: Alias, current: Index, newer: Index) -> Iterator[Finding]:
    if not current.is_counted or (newer.docs or 0) < COMPLETE * (current.docs or 0):
        return  # it may still be filling
    # Moving the alias would hide documents, or the build that was created later may be the idle one.
    is_in_doubt = (newer.docs or 0) < (current.docs or 0) or bool(_IN_TURNS.search(newer.name))
    move = Call("alias set", {"alias": alias.name, "names": [newer.name], "move": True})
    yield Finding(
        "aliases.stale",
        "info" if is_in_doubt else by_size(newer.docs or 0),
        f"Alias {alias.name} {'may show' if is_in_doubt else 'shows'} stale data: it still points at {current.name}",
        f"The newer {newer.name} has {count(newer.docs or 0, 'document')} against {current.docs:,}, and the alias "
        "was not moved to it.",
        [alias.name, current.name, newer.name],
        {"docs": {current.name: current.docs, newer.name: newer.docs}},
        [] if is_in_doubt else [move],
        f"If {newer.name} was rejected or rolled back, delete it instead.",
        automatic=False,
    )
