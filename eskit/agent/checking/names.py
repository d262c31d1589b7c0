"""The names of indices, nodes and snapshots in an answer, and which of them no result holds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from eskit.agent.checking.evidence import WORD, Evidence
from eskit.agent.checking.statements import Claim, Statement
from eskit.base.text import matcher

_KINDS = r"(?:index|indices|indexes|nodes?|snapshots?|alias(?:es)?|repository|data stream)"
_AFTER_KIND = re.compile(rf"\b{_KINDS}(?P<named> named| called)?[:\s]+(?P<quote>[`\"']*)\Z", re.IGNORECASE)
_BEFORE_KIND = re.compile(rf"[`\"']+ {_KINDS}\b", re.IGNORECASE)
_NAME_COLUMN = re.compile(rf"{_KINDS}(?: name)?|name")
_IN_COMMAND = re.compile(r"\beskit [a-z]+ [a-z-]+ [^`]*\Z")
# Settings, files, placeholders, addresses, and words that only look like names.
_NO_NAME = re.compile(
    r"[\d_].*|[A-Z_]+|.*\.(?:ya?ml|json|toml|log|options|zip|gz|txt|sh|x)|v\d[\d.]*"
    r"|(?:index|indices|cluster|node|xpack|search|action|discovery|path|http|network|transport|blocks|routing"
    r"|mapping|thread_pool|logger|plugins|gateway|bootstrap|translog|merge|lifecycle|docs|store)\..*"
    r"|(?:top|utf|sha|iso|pre|post|mid|x86|step|tier|shard|http|status|address|phase|option|level)[-_]\w+"
)
_PROSE = set(
    """level wide only related specific based like style heavy eligible blocked single multi per non re up off
    down read write stage run check loss policy force merge time hot warm cold frozen green yellow red data master
    primary replica replicas shards number interval health status name names size count settings list show total
    totals all none other others open closed hidden system ingest side by of to and out empty sum
    rest overall local auto best""".split()  # noqa: SIM905
)
_NOT_OF_A_NAME = re.compile(r"(?:://|(?:^|[\s`\"'(])[~.]*/|[=<$@])\S*\Z|-\Z")
_PROPOSING = re.compile(
    r"\b(?:create|creating|new|fresh|(?:name|call|naming|calling) (?:it|them)|take a|add an?|add another"
    r"|(?:would|will|could) be (?:named|called)|alias set|next (?:write )?(?:index|one|rollover))\b"
    r"(?:\W+[\w.*-]+){0,8}?\W*\Z"
    r"|\b(?:reindex|clon|split|shrink|merg|migrat|restor|cop[yi]|renam|roll|snapshot)\w*\b.*"
    r"(?:\b(?:into|to|as)|--(?:name|rename|suffix|prefix)\S*)\b(?:\W+\w+){0,3}?\W*\Z"
    r"|\beskit index reindex \S+ \Z",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(r"(?:e\.g\.|for example|such as|\bsay|\blike)\W*\Z", re.IGNORECASE)
_SUPPOSING = re.compile(r"\b(?:could|would|should|can|suggest|reindex|restore|rename)\b", re.IGNORECASE)
_DESCRIBED = re.compile(
    r"[`\"]*(?: is| has| holds| takes|:| [-\u2013\u2014])?[\s(\"]+"
    r"(?:(?:red|yellow|green)\b|[\d.,]+ ?(?:[kmgt]b|docs|documents)\b)",
    re.IGNORECASE,
)
_ABSENT_BEFORE = re.compile(
    rf"(?:\bno {_KINDS} (?:called|named|match\w+)|\bthere (?:is|are) no|(?:n't|not) find)"
    r"(?:[\s,]+(?:an?|any|or|index|called|named|`[^`\s]+`))*\W*\Z",
    re.IGNORECASE,
)
_ABSENT_AFTER = re.compile(r"\W*(?:do(?:es)?(?: not|n't) exist|was(?: not|n't) found)")
_RANKED = re.compile(r"\b(?:largest|biggest|smallest|oldest|newest|busiest)(?: one| index)? is [`\"]*\Z")
_LISTED_AFTER = re.compile(r"`([^`]+)`(?:,|,? and) `\Z")
# So many words start with these that it shows nothing when a name does too.
_COMMON_STEMS = {"node", "data", "index", "shard", "cluster", "snapshot", "log", "app"}


@dataclass(frozen=True)
class Mention:
    name: str  # in lower case
    start: int  # within its statement
    end: int


def mentions_in(statement: Statement, evidence: Evidence) -> list[Mention]:
    """The words that name something: those that results list, and those that are written as a name is."""
    stems = {_stem(name) for name in evidence.names}
    mentions = []
    for found in WORD.finditer(statement.text):
        word = found[0].strip("*") if found[0].startswith("*") and found[0].endswith("*") else found[0]
        if word.lower() in evidence.names or (
            word.strip("*") and _is_name(word, statement, found, evidence.names, stems)
        ):
            mentions.append(Mention(word.lower(), found.start(), found.end()))
    return mentions


def _stem(name: str) -> str:
    return re.split(r"[-_.\d]", name.lstrip("."))[0]


def _is_name(word: str, statement: Statement, found: re.Match[str], names: set[str], stems: set[str]) -> bool:
    before, after = statement.text[max(found.start() - 200, 0) : found.start()], statement.text[found.end() :]
    if _NO_NAME.fullmatch(word) or _NOT_OF_A_NAME.search(before) or after.startswith(("=", ">")):
        return False
    parts = re.split(r"[-_.]+", word.lower().lstrip("."))
    has_digit, is_compound = any(map(str.isdigit, word)), len(parts) > 1
    if has_digit and ((is_compound and word.islower()) or _stem(word.lower()) in stems):
        return True
    if parts[-1] in _PROSE or (parts[0] in _PROSE and parts[0] not in stems):
        return False
    kind = _AFTER_KIND.search(before)
    is_code = before.endswith("`") and after.startswith("`")
    is_cell = before.rstrip(' `"')[-1:] in ("|", "") and after.lstrip(' `"')[:1] in ("|", "")
    is_set_off = word.islower() and (is_code or (before.endswith('""') and after.startswith('""')))
    listed = _LISTED_AFTER.search(before)
    return bool(
        (kind and (kind["named"] or is_code or is_compound or (kind["quote"] and after[:1] in ("'", '"'))))
        or (is_code and _BEFORE_KIND.match(after))
        or (is_cell and _NAME_COLUMN.fullmatch(statement.header_at(found.start())))
        or (is_compound and word.islower() and parts[0] in stems - (set() if is_code else _COMMON_STEMS))
        or (is_set_off and not is_compound and _DESCRIBED.match(after))
        or (is_set_off and listed and listed[1] in names and re.match(r"`(?:,| and|\.|\Z)", after))
        or ((is_set_off or is_compound) and _RANKED.search(before))
        or ("-" in word and word.islower() and (is_code or _IN_COMMAND.search(before)))
    )


def unknown_names(said: Sequence[tuple[Statement, list[Mention]]], evidence: Evidence) -> Iterator[Claim]:
    proposed = {
        mention.name
        for statement, mentions in said
        for mention in mentions
        if _is_proposed(statement, mention)
    }
    known = "\n".join(["", *evidence.words, *evidence.names, *proposed, ""])
    for statement, mentions in said:
        for mention in mentions:
            is_echo = mention.name in evidence.only_in_errors and _DESCRIBED.match(
                statement.text, mention.end
            )
            if is_echo or not (_is_known(mention.name, known) or _is_said_to_be_absent(statement, mention)):
                start, end = statement.start + mention.start, statement.start + mention.end
                yield Claim(start, end, "no result has this name", statement.in_block)


def _around(statement: Statement, mention: Mention) -> tuple[str, str]:
    return statement.text[max(mention.start - 200, 0) : mention.start], statement.text[mention.end :]


def _is_proposed(statement: Statement, mention: Mention) -> bool:
    before, after = _around(statement, mention)
    is_example = _EXAMPLE.search(before) and _SUPPOSING.search(statement.text)
    return bool(is_example or _PROPOSING.search(before)) and not _DESCRIBED.match(after)


def _is_said_to_be_absent(statement: Statement, mention: Mention) -> bool:
    before, after = _around(statement, mention)
    return bool(
        _ABSENT_BEFORE.search(before)
        or _ABSENT_AFTER.match(after)
        or re.match(r"\W*No\b.*\bexists?\b", statement.text)
    )


def _is_known(name: str, known: str) -> bool:
    """A pattern stands for the names that it matches, and so does the start that a series' names share."""
    if f"\n{name}\n" in known or any(f"\n{name}{mark}" in known for mark in "-_."):
        return True
    pattern = re.sub(r"yyyy.*", "*", name)
    return "*" in pattern and any(map(matcher([pattern]).match, known.split("\n")))
