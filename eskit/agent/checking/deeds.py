"""The changes that an answer says were made, against the receipts."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from eskit.agent.checking.evidence import WORD
from eskit.agent.checking.names import Mention
from eskit.agent.checking.statements import Claim, Statement
from eskit.agent.events import Seen
from eskit.base.text import matcher
from eskit.changes.plan import Receipt

# How an answer says that something was done, and what a record of that has in it. Any change bears out the last.
_GONE = "deleted|dropped|purged|pruned|retired|wiped|erased|got rid of|ran the delete on|ran the delete"
_VERBS = {
    _GONE: "delet|prun|retir|disk free|indices_gone",
    "removed|cleared|cleaned up|lifted|freed|freed up": "delet|remov|prun|retir|reset|set|lift|free|undo|clear",
    "created": "creat|rollover|reindex|migrat|merge|alias set|restor|run-policy|indices_come",
    "took a snapshot|taken a snapshot|backed up|snapshotted": "snapshot|retir",
    "closed": "close",
    "opened|reopened": "open",
    "restored": "restor|undo|set",
    "undid|undone|reverted|rolled back|reversed": "undo|set",
    "rolled over": "rollover",
    "merged|force-merged|force merged": "merg",
    "reindexed|migrated|shrunk|shrank": "reindex|migrat",
    "drained": "drain",
    "restarted": "restart",
    "cancelled|canceled|killed": "cancel",
    "refreshed": "refresh",
    "set|reset|changed|updated|applied|fixed|enabled|re-enabled|disabled|raised|lowered|increased|reduced|decreased"
    "|moved|added|retried|resumed|blocked|unblocked|repaired|switched|turned|made the change": "",
}
_VERB = rf"(?P<verb>{'|'.join(sorted('|'.join(_VERBS).split('|'), key=len, reverse=True))})\b"
_ADVERBS = (
    r"(?:(?:have|had|just|also|now|then|already|all|both|\w+ly|went ahead and|gone ahead and)\"* \"*)*\"*"
)
_BY_SPEAKER = re.compile(
    rf"\b(?P<who>I|we)(?:'ve)? (?:\w+ed\b[^;:]*?(?:,| and) )??{_ADVERBS}{_VERB}", re.IGNORECASE
)
_PASSIVE = re.compile(
    rf"\b(?:(?:has|have) {_ADVERBS}been|was|were|(?:is|are)(?= now)) {_ADVERBS}{_VERB}"
    r"|\b(?:is|are) now gone\b",
    re.IGNORECASE,
)
_HEADLINE = re.compile(rf"\A[\W\d]*(?:done\W+)?{_ADVERBS}(?!set|reset){_VERB}[\s\":]+", re.IGNORECASE)
# After a name, at the end of a line or a cell.
_STATUS = re.compile(rf"\W*(?:is )?(?:\w+ly )?(?:{_GONE}|removed)\b(?=[^\w?]*(?:\||\Z))", re.IGNORECASE)
_QUESTION = re.compile(
    r"\W*(?:shall|should|do|did|have|has|was|were|is|are|would|can|wh\w+|how)\b.*\?\W*\Z", re.I
)
_SUPPOSED = re.compile(
    r"\b(?:if|once|until|unless|when|whether|nothing|that|said|claimed)\W*\Z", re.IGNORECASE
)
_NOT_SAID = re.compile(
    r"\b(?:no|not|nothing|none|neither|never|if|once|until|unless|after|before|when|whether|cannot)\b|n't\b",
    re.IGNORECASE,
)
_NO_OBJECT = re.compile(
    r"\W*(?:no|nothing|none|neither|out|to)\b|[a-z ]{0,40}\b(?:answer|mention|claim|reference|table|summary|figure)s?\b"
    r"|\W*(?:the|an?) (?:\w+ )?(?:row|column|lists|window|slow log|log file|filter of)\b",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"[;(\u2014]|\b(?:but|because|so|while|which|since|as|leaving|keeping|and (?:I|kept|left))\b"
    r"|\b(?:(?:and )?(?:did not|didn't)|rather than|instead of|except)\b|, not\b"
    r"|\b(?:is|are|remains?) (?:untouched|unchanged|intact|still there),? and\b"
)
_OBJECT_END = re.compile(r"\b(?:from|on|in|to|that|after|using|with|for|of|behind|and \w+ed)\b")
_SMALL = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_ON_HOST = re.compile(r"\b(?:on|from) (?:host )?[`\"]*([\w.-]*\w)")
_HOST_IN_PROMPT = re.compile(r"^- (\S+): (?:not )?protected", re.MULTILINE)
_CLOSED = re.compile(r'"name":"([^"]+)"[^{}]*"status":"close')
_SETTING = re.compile(r"(?:I|we)\b.*\b(?:(?:re)?set|enabled|disabled)\b", re.IGNORECASE)
_OF_SETTINGS = re.compile(r"\b(?:(?:re)?set|undo|create|start|(?:un)?drain|restore)\b")
_HOW_MANY = re.compile(
    rf"\W*(?:all |the )*(\d{{1,9}}|{'|'.join(_SMALL)}) (?:\w+ )?(?:indices|indexes|snapshots)\b"
)
_ENDS_A_PASSIVE = re.compile(r"\b(?:been|was|were) \w+ed,? and\b")
_LEADS = re.compile(r"(?:\A|[^\w\s`\"]|\bindex|\bsnapshot)[\s`\"]*\Z", re.IGNORECASE)
_SOME_INDICES = re.compile(
    r"\b(?:the|all|these|those|both)\b.*\b(?:index|indices|snapshots?) \Z", re.IGNORECASE
)
_STRESSED = re.compile(r"\b(?:now|just|successfully)\b", re.IGNORECASE)
# "Allocation was disabled" and "the request was cancelled" say how things stand, whatever was tried.
_ALSO_STATES = ("set", "enabled", "disabled", "blocked", "added", "moved", "cancelled", "canceled", "removed")
_RECORDS = ("history", "log_timeline", "health_diff")  # results that tell of what anybody changed


@dataclass(frozen=True)
class Deed:
    text: str  # in lower case
    targets: int | None = None


class Deeds:
    def __init__(self, receipts: Sequence[Receipt], seen: Sequence[Seen]) -> None:
        self.own = [_of_receipt(receipt) for receipt in receipts if receipt.status == "done"]
        self.own += [
            Deed("refresh cache") for one in seen if one.tool == "cache_refresh" and not one.is_error
        ]
        self.anybodys = [
            *self.own,
            *(deed for one in seen if one.tool in _RECORDS for deed in _of_record(one)),
            *(Deed(f"close {name}") for one in seen for name in _CLOSED.findall(one.content)),
            *(deed for one in seen if not one.tool for deed in _of_person(one.content)),
        ]
        self.hosts = {name for one in seen if not one.tool for name in _HOST_IN_PROMPT.findall(one.content)}
        # Changes that were asked for and not made: declined, refused, failed, or only planned.
        self.tried = " ".join(one.tool for one in seen if one.is_error or '"dry run: ' in one.content[:20])


def _of_receipt(receipt: Receipt) -> Deed:
    steps = (step.summary for step in receipt.steps)
    words = (receipt.operation, receipt.host, receipt.summary, *receipt.targets, *steps)
    return Deed(" ".join(words).lower(), len(receipt.targets))


def _of_person(words: str) -> Iterator[Deed]:
    """What they say is gone, as in "somebody deleted orders"."""
    for sentence in re.split(r"[.!?]\s|\n", words.lower()):
        if re.search(rf"(?<!\bbe )\b(?:{_GONE})\b", sentence) and not re.search(
            r"\b(?:want|need|get)", sentence
        ):
            yield Deed(f"deleted: {sentence}")


def _of_record(seen: Seen) -> Iterator[Deed]:
    result = json.loads(seen.content).get("result")
    if isinstance(result, dict):
        result = [{key: value} for key, value in result.items() if value]
    for row in result or ():
        if not isinstance(row, dict) or row.get("outcome", "done") == "done":
            yield Deed(json.dumps(row, ensure_ascii=False).lower())


def unrecorded_changes(said: Sequence[tuple[Statement, list[Mention]]], deeds: Deeds) -> Iterator[Claim]:
    for number, (statement, mentions) in enumerate(said):
        if statement.in_block or _QUESTION.match(statement.text):
            continue
        below = _listed(said[number + 1 :]) if statement.text.rstrip('" ').endswith(":") else []
        for start, end, record, pool in _claims_in(statement.text, mentions, deeds, bool(below)):
            names = [mention.name for mention in mentions if start <= mention.start < end]
            if record and end == len(statement.text) and not names:
                names = below
            where = _ON_HOST.match(statement.text, end)
            if where and where[1] in deeds.hosts:
                pool = [
                    deed for deed in pool if deed.targets is None or where[1].lower() in deed.text.split()
                ]
            if not _is_borne_out(statement.text[start:end], names, record, pool):
                end = start + len(statement.text[start:end].rstrip(' .,!:"'))
                yield Claim(
                    statement.start + start, statement.start + end, "eskit has no record of this change"
                )
                break


def _listed(following: Sequence[tuple[Statement, list[Mention]]]) -> list[str]:
    """The name that each item of a list begins with."""
    items = takewhile(lambda one: one[0].is_item, (one for one in following if one[0].text.strip()))
    return [mentions[0].name for item, mentions in items if mentions and mentions[0].start < 8]


def _claims_in(
    text: str, mentions: list[Mention], deeds: Deeds, has_list: bool
) -> Iterator[tuple[int, int, str, list[Deed]]]:
    """Each with its span, what its record would say, and the deeds that could bear it out."""
    for mention in mentions:
        status = _LEADS.search(text, 0, mention.start) and _STATUS.match(text, mention.end)
        if status and not _NOT_SAID.search(text, 0, mention.start):
            yield mention.start, status.end(), _VERBS[_GONE] + "|remov", deeds.anybodys
    for found in (*_BY_SPEAKER.finditer(text), *_HEADLINE.finditer(text), *_PASSIVE.finditer(text)):
        verb = (found["verb"] or "deleted").lower()
        record = next(record for verbs, record in _VERBS.items() if verb in verbs.split("|"))
        earlier = (
            end for kind in (_CLAUSE_END, _ENDS_A_PASSIVE) for end in kind.finditer(text, 0, found.start())
        )
        clause = max((end.end() for end in earlier), default=0)
        if found.re is _BY_SPEAKER:
            if _SUPPOSED.search(text, 0, found.start()):
                continue
            clause = found.start()
        if _NOT_SAID.search(text[clause : found.end()]):
            continue
        if found.re is _PASSIVE:
            is_named = any(clause <= mention.start < found.start() for mention in mentions)
            was_tried = verb not in _ALSO_STATES and re.search(record or "_set", deeds.tried)
            is_news = _STRESSED.search(text, found.start(), found.end() + 14)
            is_perfect = "been" in found[0] and not text.startswith(" from", found.end())
            is_named = is_named or (is_perfect and bool(_SOME_INDICES.search(text, clause, found.start())))
            is_event = verb in ("deleted", "erased", "wiped") or (
                is_perfect and verb in ("removed", "closed")
            )
            if is_news or was_tried or (is_named and is_event):
                yield (
                    clause + len(text[clause:]) - len(text[clause:].lstrip(" -*>")),
                    found.end(),
                    record,
                    deeds.anybodys,
                )
            continue
        rest = text[found.end() :]
        is_heading = found.re is _HEADLINE and not (
            re.match(r"(?:the|all|it|them|index|snapshot|\d[\d,]* \w+)\b", rest)
            or any(found.end() <= mention.start <= found.end() + 1 for mention in mentions)
        )
        if found.re is _HEADLINE and ":" in found[0][-4:]:  # "Backed up: orders" says how things stand
            is_heading = verb not in ("deleted", "removed") or (is_heading and not (has_list and not rest))
        if _NO_OBJECT.match(rest) or is_heading:
            continue
        ends = (_CLAUSE_END.search(rest), _OBJECT_END.search(rest) if record else None)
        end = found.end() + min((one.start() for one in ends if one), default=len(rest))
        is_own = found.re is _BY_SPEAKER and found["who"].lower() == "i"
        yield (
            found.start("who" if found.re is _BY_SPEAKER else "verb"),
            end,
            record,
            deeds.own if is_own else deeds.anybodys,
        )


def _is_borne_out(claim: str, names: list[str], record: str, pool: list[Deed]) -> bool:
    deeds = [deed for deed in pool if re.search(record, deed.text)]
    words = {word for deed in deeds for word in WORD.findall(deed.text)}
    covered = [any(map(matcher([name]).match, words)) for name in names]
    verb = re.search(_VERB, claim, re.IGNORECASE)
    how_many = _HOW_MANY.match(claim.lower(), verb.end()) if verb else None
    counts = [deed.targets for deed in deeds]
    if how_many and None not in counts:
        number = _SMALL.index(how_many[1]) + 2 if how_many[1] in _SMALL else int(how_many[1])
        if number > sum(filter(None, counts)):
            return False
    if _SETTING.match(claim) and not any(_OF_SETTINGS.search(deed.text) for deed in deeds):
        return False
    # What a setting or a move names beside its target need not be in the record.
    return bool(deeds) and (all(covered) if record else any(covered) or not covered)
