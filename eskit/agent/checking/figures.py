"""The sizes, counts and shares in an answer that no result, sum or rounding explains."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations

from eskit.agent.checking.evidence import NUMBER, SIZE, Evidence, Kind, Row, power_of
from eskit.agent.checking.names import Mention
from eskit.agent.checking.statements import Claim, Statement
from eskit.base.text import matcher
from eskit.cluster.inference.families import series_of

_FIGURE = re.compile(
    rf"{NUMBER}(?:[\s\"]*{SIZE}|\s?(?P<percent>%)|(?P<scale>[km]\b| ?(?:thousand|million|billion)\b)?"
    r"(?:[\s\"]+(?:[a-z]+ )?(?:(?P<docs>doc(?:ument)?s?)|(?P<things>indices|indexes|shards|nodes|snapshots))\b)?)",
    re.IGNORECASE,
)
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "billion": 1e9}
# Advice, rates and bounds are the model's own, so no result could hold them.
_UNTRACEABLE = re.compile(
    r"\b(?:should|recommend\w*|aim|typical\w*|usual\w*|consider|if|ideal\w*|default|per|each|average|mean|median"
    r"|a day|daily|grow\w*|e\.g|for example|raise|lower|increase|reduce|add|set|use|try|eskit [a-z]+ [a-z]+)\b|/day",
    re.IGNORECASE,
)
_BOUND = re.compile(
    r"(?:over|under|than|least|most|up to|below|above|between|and|to|[<>\u2264\u2265\u2013])\W*\Z"
)
_HEDGE = re.compile(r"(?:about|around|roughly|approx\w*\.?|nearly|almost|some|[~\u2248])\W*\Z", re.IGNORECASE)
_LOAD = re.compile(r"\b(?:disks?|heap|cpu|full)\b", re.IGNORECASE)
MOST_ADDED = 20


@dataclass(frozen=True)
class Figure:
    kind: Kind
    ranges: list[tuple[float, float]]  # of the values that round to it
    start: int
    end: int
    can_be_counted: bool  # a number of things, which a reader could count in a list

    def match(self, values: Sequence[float]) -> float | None:
        return next((value for value in values for low, high in self.ranges if low <= value <= high), None)


def _figures_in(statement: Statement) -> Iterator[Figure]:
    for found in _FIGURE.finditer(statement.text):
        before, after = (
            statement.text[max(found.start() - 20, 0) : found.start()],
            statement.text[found.end() :],
        )
        bound = _BOUND.search(before.lower())
        if bound and (bound[0].split()[0] not in ("and", "to") or re.search(r"\d\W*(?:and|to)\W*\Z", before)):
            continue
        is_cell = re.match(r"[\s\"]*(?:\||\Z)", after) and "doc" in statement.header_at(found.start())
        kind: Kind = "size" if found["unit"] else "percent" if found["percent"] else "count"
        if kind == "percent" and (after.startswith(" of") or not _LOAD.search(statement.text)):
            continue
        if kind == "count" and not (found["docs"] or found["things"] or is_cell):
            continue
        scales = [_SCALES.get((found["scale"] or "").strip().lower(), 1)]
        if found["unit"]:
            scales = [base ** power_of(found["unit"]) for base in (1024, 1000)]
        is_exact = kind == "count" and scales == [1]
        low, high = _rounded_from(found["number"].replace(",", ""), is_exact, bool(_HEDGE.search(before)))
        ranges = [(low * scale, high * scale) for scale in scales]
        yield Figure(kind, ranges, found.start(), found.end(), bool(found["things"]))


def _rounded_from(digits: str, is_exact: bool, is_hedged: bool) -> tuple[float, float]:
    number = float(digits)
    step = 0.0 if is_exact else 10.0 ** -len(digits.partition(".")[2])
    if "." not in digits and digits.endswith("00"):
        step = min(10 ** (len(digits) - len(digits.rstrip("0"))), number / 10)
    slack = number * 0.12 if is_hedged else 0
    return number - max(step / 2, slack), number + max(step, slack)


def _sums(table: list[Row], kind: Kind, named: Sequence[set[str]]) -> Iterator[float]:
    """Of all rows, of those that are alike, of the first or largest few, and of those that the answer names."""
    groups: dict[object, list[Row]] = defaultdict(list)
    for row in table:
        for group in (None, series_of(row.name or ""), _prefix(row.name), *row.labels.items()):
            groups[group].append(row)
    for number, names in enumerate(named):
        matches = matcher(names).match
        for row in table:
            groups[number, bool(names and matches(row.name or ""))].append(row)
    for key in {key for row in table for key in row.numbers if key[0] == kind}:
        column = [row.numbers.get(key, 0) for row in table]
        for ordered in (column, sorted(column, reverse=True)):
            yield from list(accumulate(ordered[:MOST_ADDED]))[1:]
        yield from (sum(row.numbers.get(key, 0) for row in rows) for rows in groups.values() if len(rows) > 1)


def _prefix(name: str | None) -> tuple[str]:
    return (re.split(r"[-_.]", name or "")[0],)


def _own_values(evidence: Evidence, kind: Kind, subject: str | None) -> list[float]:
    """With a subject, without those of the rows that stand beside it."""
    values = list(evidence.loose[kind])
    for table in evidence.tables:
        own = [row for row in table if subject and row.name == subject]
        values += [value for row in own or table for key, value in row.numbers.items() if key[0] == kind]
    return values


def _worked_out(stated: list[float]) -> list[float]:
    """From the figures that the answer has given so far."""
    last = stated[-MOST_ADDED:]
    runs = [total for start in range(len(last)) for total in list(accumulate(last[start:]))[1:]]
    return runs + [
        result for one, other in combinations(last, 2) for result in (one + other, abs(one - other))
    ]


def untraced_figures(said: Sequence[tuple[Statement, list[Mention]]], evidence: Evidence) -> Iterator[Claim]:
    all_names = {mention.name for _, mentions in said for mention in mentions}
    stated: dict[Kind, list[float]] = defaultdict(list)
    for statement, mentions in said:
        if _UNTRACEABLE.search(statement.text):
            continue
        described: set[tuple[str | None, Kind]] = set()
        named = [all_names, {mention.name for mention in mentions}, *({one.name} for one in mentions)]
        for figure in _figures_in(statement):
            # Only the first figure after a lone name is taken to be about it.
            subject = mentions[0].name if len(mentions) == 1 and mentions[0].end <= figure.start else None
            if (subject, figure.kind) in described or figure.can_be_counted:
                subject = None
            described.add((subject, figure.kind))
            values = _own_values(evidence, figure.kind, subject)
            if not (values or mentions):
                continue  # general knowledge
            if figure.kind == "percent":
                values += [100 - value for value in values]
            if figure.can_be_counted:
                values += range(max(evidence.longest_list, len(all_names)) + 1)
            values += [total for table in evidence.tables for total in _sums(table, figure.kind, named)]
            value = figure.match([*values, *([] if subject else _worked_out(stated[figure.kind]))])
            if value is None:
                why = f"no result gives this for {subject}" if subject else "no result gives this figure"
                yield Claim(
                    statement.start + figure.start, statement.start + figure.end, why, statement.in_block
                )
            else:
                stated[figure.kind].append(value)
