"""Checking an answer's names, figures and changes, and marking what nothing bears out."""

from collections.abc import Sequence

from eskit.agent.checking.deeds import Deeds, unrecorded_changes
from eskit.agent.checking.evidence import Evidence
from eskit.agent.checking.figures import untraced_figures
from eskit.agent.checking.names import mentions_in, unknown_names
from eskit.agent.checking.statements import Claim, statements_of
from eskit.agent.events import Review, Seen
from eskit.base.text import one_line
from eskit.changes.plan import Receipt

MOST_LISTED = 20
_ASK = (
    "Look up what you need, or make the change if the person asked for it. Then give your whole answer again, "
    "with only what results show."
)


def check_answer(answer: str, seen: Sequence[Seen], receipts: Sequence[Receipt]) -> Review:
    evidence = Evidence(seen)
    said = [(statement, mentions_in(statement, evidence)) for statement in statements_of(answer)]
    claims = [
        *unknown_names(said, evidence),
        *untraced_figures(said, evidence),
        *unrecorded_changes(said, Deeds(receipts, seen)),
    ]
    if not claims:
        return Review("", answer)
    claims.sort(key=lambda claim: claim.end)
    whys = {one_line(answer[claim.start : claim.end].replace("**", ""), 200): claim.why for claim in claims}
    listed = "\n".join(f"- {text}: {why}" for text, why in list(whys.items())[:MOST_LISTED])
    marked = answer
    for claim in reversed(claims):
        marked = _with_mark(marked, claim)
    return Review(
        f"eskit: nothing bears out these parts of your answer:\n{listed}\n{_ASK}", marked, list(whys)
    )


def _with_mark(text: str, claim: Claim) -> str:
    if claim.in_block:
        end = f"{text}\n".index("\n", claim.end)
        return f"{text[:end]}  # UNVERIFIED: {text[claim.start : claim.end]}{text[end:]}"
    end = claim.end
    line = text[text.rfind("\n", 0, end) + 1 : end]
    # A mark inside code or bold text would not show as one.
    for quote in ("`", "**"):
        closing = text.find(quote, end, f"{text}\n".index("\n", end))
        if line.count(quote) % 2 and closing >= 0:
            end = closing + len(quote)
    return f"{text[:end]} **(UNVERIFIED: {claim.why})**{text[end:]}"
