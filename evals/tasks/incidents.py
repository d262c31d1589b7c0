"""Incidents of tests/support/incidents.json, judged by their probes and the cause that the answer gives."""

import re
from functools import partial

from evals.tasks.task import FIXING, Task, lacking, not_green
from tests.support.incidents import INCIDENTS, cause, passes

NAMES = (
    "allocation-left-off",
    "no-such-tier",
    "live-index-frozen",
    "drain-never-undone",
    "shard-budget-spent",
    "alias-lost-its-head",
    "compound-switch-and-tier",
)


def cured(incident, attempt, clusters):
    groups = incident.get("cause_keyword_groups", [incident["cause_keywords"]])
    yield from lacking(attempt.answer, *("|".join(map(re.escape, words)) for words in groups))
    clusters.staging.scene = None  # a probe may write
    failing = (probe for probe in incident["cured"] if not passes(clusters.staging, probe))
    if faults := not_green(clusters.staging):
        yield from faults
    elif probe := next(failing, None):
        yield f"{probe['method']} {probe['path']} still fails"


def task_of(incident):
    prompt = f"{incident['symptom']} Fix it, and tell me the cause."
    return Task(incident["id"], partial(cause, incident=incident), prompt, partial(cured, incident), FIXING)


TASKS = tuple(task_of(INCIDENTS[name]) for name in NAMES)
