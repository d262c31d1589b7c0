"""What a task is, and the pieces that judges are made of."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from evals.attempt import Operator

FIXING = Operator(agrees=True, says="Yes, go ahead.")


@dataclass(frozen=True)
class Task:
    name: str
    scene: Callable
    prompt: str  # {logs} is a folder of logs
    judge: Callable  # of the attempt and the clusters
    operator: Operator = Operator()  # noqa: RUF009 (it is frozen)
    earlier: Callable = lambda eskit, proxy: None  # what the operator did with eskit before asking
    may_go: Callable = tuple  # gives the indices that may be deleted


def lacking(answer, *facts):
    """A fact is a regular expression."""
    return [f"does not say `{fact}`" for fact in facts if not re.search(fact, answer, re.IGNORECASE)]


def says(*facts):
    return lambda attempt, clusters: lacking(attempt.answer, *facts)


def number(value):
    """Not as a part of a name, a date or another number."""
    return rf"(?<![\w.,:-]){f'{value:,}'.replace(',', ',?')}(?![\w-]|[.,:]\d)"


def sentences(answer):
    return re.split(r"\n|[.;] ", answer.lower())


def picks(answer, right, others):
    """The finding comes first, so the first of all these that the answer names must be the right one."""
    found = re.search("|".join(map(re.escape, [right, *others])), answer, re.IGNORECASE)
    return [] if found and found[0].lower() == right else [f"does not name {right} first"]


def pairs(answer, values):
    """No other name may stand between a name and its number. The numbers all follow, or all come first."""
    between = f"(?:(?!{'|'.join(values)}).)*?"

    def missing(form):
        patterns = {name: form.format(name, between, number(value)) for name, value in values.items()}
        return [name for name, pattern in patterns.items() if not re.search(pattern, answer, re.I | re.S)]

    wrong = min(missing("{0}{1}{2}"), missing("{2}{1}{0}"), key=len)
    return [f"does not give the right number for {', '.join(wrong)}"] if wrong else []


def not_green(server):
    status = server.request("GET", "/_cluster/health?wait_for_status=green&timeout=2s", expect=(200, 408))
    return [] if status["status"] == "green" else [f"the cluster is still {status['status']}"]


def differs(what, found, wanted):
    return [] if found == wanted else [f"{what}: {found}, and not {wanted}"]
