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
    r"(?:[\s\"]+(?:[a-z]+ )?(?:(?P<docs>doc(?:ument)?s?|records)|"
    r"(?P<things>indices|indexes|shards|nodes|snapshots))\b)?)",
    re.IGNORECASE,
)
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "billion": 1e9}
# Advice, rates and bounds are the model's own, so no result could hold them.
_UNTRACEABLE = re.compile(
    r"\b(?:should|recommend\w*|aim|typical\w*|usual\w*|consider|if|ideal\w*|default|per|each|average|mean|median"
    r"|a day|daily|grow\w*|e\.g|for example|raise|lower|increase|reduce|add"
    r"|(?<!data )set|(?<!disk )(?<!heap )(?<!in )use"
    r"|try|watermarks?|limits?|guidelines?|thresholds?|once|when|a healthy|eskit [a-z]+ [a-z]+)\b|/day",
    re.IGNORECASE,
)
_BOUND = re.compile(
    r"(?:over|under|than|least|most|up to|below|above|between|and|to|[<>\u2264\u2265\u2013])\W*\Z"
)
_HEDGE = re.compile(r"(?:about|around|roughly|approx\w*\.?|nearly|almost|some|[~\u2248])\W*\Z", re.IGNORECASE)
_LOAD = re.compile(r"\b(?:disks?|heap|cpu|full)\b", re.IGNORECASE)
# Between a name and a figure, these say that the figure is that thing's own.
_OWNING = re.compile(
    r"[`\"]*(?: (?:is|has|holds|takes|uses|takes up)|:| [-\u2013\u2014])?[\s(`\"]*"
    r"(?:(?:about|around|roughly|only|just|over|more than|~) ?\"*)?"
)
_FREEING = re.compile(r"\b(?:frees?|saves?|reclaims?)(?: up| about| roughly)*[\s\"~]*\Z")
_NOT_AN_AMOUNT = re.compile(
    r"[\s\"]*(?:/|(?:per|a day|each|daily|more|less|fewer|larger|smaller|bigger|than|of|in (?:all|total))\b)"
)
_MORE_THAN = re.compile(r"\b(?:takes|holds|uses|has) (?:over|more than) \"*\Z")
_OF_THIS_CLUSTER = re.compile(r"\W*(?:the|your|its) (?:\w+ ){1,2}(?:is|are|has|holds)\b", re.IGNORECASE)
_DOCS_LABEL = re.compile(r"\bdoc(?:ument)?s[:\s\"]+\Z", re.IGNORECASE)
_UNIT_IN_HEADER = re.compile(r"\b[kmgtp]i?b\b")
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
        is_more = _MORE_THAN.search(before)
        is_range = re.search(r"\d\W*(?:and|to)\W*\Z", before)
        if bound and not is_more and (bound[0].split()[0] not in ("and", "to") or is_range):
            continue
        header = statement.header_at(found.start()) if re.match(r"[\s\"]*(?:\||\Z)", after) else ""
        unit = found["unit"] or next(iter(_UNIT_IN_HEADER.findall(header)), None)
        is_labelled = "doc" in header or (_DOCS_LABEL.search(before) and not re.match(r" ?\w", after))
        kind: Kind = "size" if unit else "percent" if found["percent"] else "count"
        if kind == "percent" and (after.startswith(" of") or not _LOAD.search(statement.text)):
            continue
        if kind == "count" and not (found["docs"] or found["things"] or is_labelled):
            continue
        scales = [_SCALES.get((found["scale"] or "").strip().lower(), 1)]
        if unit:
            scales = [base ** power_of(unit) for base in (1024, 1000)]
        is_exact = kind == "count" and scales == [1]
        low, high = _rounded_from(found["number"].replace(",", ""), is_exact, bool(_HEDGE.search(before)))
        ranges = [(low * scale, high * scale * (2 if is_more else 1)) for scale in scales]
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


def _own_values(evidence: Evidence, kind: Kind, subject: str | None, is_owner: bool) -> list[float]:
    """With a subject, without those of the rows that stand beside it; with an owner, of any other named row."""
    values = list(evidence.loose[kind])
    for table in evidence.tables:
        own = [row for row in table if subject and row.name == subject]
        rows = own or [row for row in table if not (is_owner and row.name)]
        values += [value for row in rows for key, value in row.numbers.items() if key[0] == kind]
    return values


def _worked_out(stated: list[float]) -> list[float]:
    """From the figures that the answer has given so far."""
    last = stated[-MOST_ADDED:]
    runs = [total for start in range(len(last)) for total in list(accumulate(last[start:]))[1:]]
    return runs + [
        result for one, other in combinations(last, 2) for result in (one + other, abs(one - other))
    ]


def _differences(evidence: Evidence, kind: Kind, names: set[str]) -> Iterator[float]:
    for table in evidence.tables:
        for one, other in combinations([row for row in table if row.name in names][:MOST_ADDED], 2):
            keys = one.numbers.keys() & other.numbers.keys()
            yield from (abs(one.numbers[key] - other.numbers[key]) for key in keys if key[0] == kind)


def _counts_before(figure: Figure, statement: Statement, evidence: Evidence) -> list[float]:
    """Those with no noun, as the 23 in "400 documents, of which 23 are errors"."""
    found = re.findall(NUMBER, statement.text[: figure.start]) if figure.kind == "count" else []
    return [n for digits in found if (n := float(digits.replace(",", ""))) in evidence.loose["count"]]


def _owner(figure: Figure, statement: Statement, mentions: list[Mention], evidence: Evidence) -> str | None:
    """The listed thing of which the statement says outright that the figure is its own."""
    before = [one for one in mentions if one.end <= figure.start]
    if len(before) != 1 or figure.can_be_counted or _NOT_AN_AMOUNT.match(statement.text, figure.end):
        return None
    header = statement.header_at(figure.start)
    is_cell = len(mentions) == 1 and re.fullmatch(r"(?:doc(?:ument)?s|size)(?: \(\w+\))?", header)
    rows = (row for table in evidence.tables for row in table if row.name == before[0].name)
    has_own = any(kind == figure.kind for row in rows for kind, _ in row.numbers)
    is_said = is_cell or _OWNING.fullmatch(statement.text, before[0].end, figure.start)
    return before[0].name if has_own and is_said else None


def untraced_figures(said: Sequence[tuple[Statement, list[Mention]]], evidence: Evidence) -> Iterator[Claim]:
    all_names = {mention.name for _, mentions in said for mention in mentions}
    stated: dict[Kind, list[float]] = defaultdict(list)
    for statement, mentions in said:
        is_advice = _UNTRACEABLE.search(statement.text)
        described: set[tuple[str | None, Kind]] = set()
        named = [all_names, {mention.name for mention in mentions}, *({one.name} for one in mentions)]
        for figure in _figures_in(statement):
            owner = _owner(figure, statement, mentions, evidence)
            is_gain = mentions and _FREEING.search(statement.text, 0, figure.start)
            if is_advice and not (owner or is_gain):
                continue
            # Only the first figure after a lone name is taken to be about it.
            subject = mentions[0].name if len(mentions) == 1 and mentions[0].end <= figure.start else None
            if (subject, figure.kind) in described or figure.can_be_counted:
                subject = None
            subject = owner or subject
            described.add((subject, figure.kind))
            values = _own_values(evidence, figure.kind, subject, bool(owner))
            if not (values or mentions or (evidence.tables and _OF_THIS_CLUSTER.match(statement.text))):
                continue  # general knowledge
            if figure.kind == "percent":
                values += [100 - value for value in values]
            if figure.can_be_counted:
                values += range(max(evidence.longest_list, len(all_names)) + 1)
            if not owner:
                values += [total for table in evidence.tables for total in _sums(table, figure.kind, named)]
            if not subject:
                values += _differences(evidence, figure.kind, named[1])
                values += _worked_out(stated[figure.kind] + _counts_before(figure, statement, evidence))
            value = figure.match(values)
            if value is None:
                why = f"no result gives this for {subject}" if subject else "no result gives this figure"
                yield Claim(
                    statement.start + figure.start, statement.start + figure.end, why, statement.in_block
                )
            else:
                stated[figure.kind].append(value)
