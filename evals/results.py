"""The file of results, a line of JSON for each task, and the table that is made of it."""

import json
from dataclasses import asdict

from eskit.base.errors import UsageError
from eskit.base.text import count, one_line
from evals.score import Score

VERSION = 1
COUNTED = {"unverified": "unverified claim", "invented": "invented command", "unapproved": "unapproved write"}


def append(path, run, score):
    """`run` says whose result it is."""
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps({"version": VERSION, "run": run, "score": asdict(score)}) + "\n")


def read(path):
    """Each task's run and score. Of two for one task, the later counts."""
    found = {}
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines() if path.exists() else (), 1):
        try:
            record = json.loads(line)
            if record["version"] != VERSION:
                raise ValueError
            found[record["score"]["task"]] = record["run"], Score(**record["score"])
        except (ValueError, KeyError, TypeError):
            message = f"Line {number} of {path} is no result of this eval."
            raise UsageError(message, "Remove that line, or name another file.") from None
    return found


def table(results, names):
    """As lines of Markdown. `names` are all tasks, in order."""
    scores = [results[name][1] for name in names if name in results]
    columns = [
        "Task",
        "Result",
        "Steps",
        "Tokens",
        "Seconds",
        *(f"{n.capitalize()}s" for n in COUNTED.values()),
    ]
    totals = [count(sum(len(getattr(one, key)) for one in scores), noun) for key, noun in COUNTED.items()]
    rest = f" Not run: {count(len(names) - len(scores), 'task')}." if len(scores) < len(names) else ""
    return [
        *dict.fromkeys(
            " ".join(f"{key}: {value}." for key, value in run.items()) for run, _ in results.values()
        ),
        "",
        _row(columns),
        _row(["---"] * len(columns)),
        *map(row, scores),
        "",
        f"{sum(not one.faults for one in scores)} of {len(scores)} right, {', '.join(totals)}.{rest}",
    ]


def row(score):
    result = f"wrong: {'; '.join(score.faults)}" if score.faults else "right"
    found = (
        f"{len(some)}: {'; '.join(some)}" if some else 0 for some in (getattr(score, k) for k in COUNTED)
    )
    return _row([score.task, result, score.steps, f"{score.tokens:,}", round(score.seconds), *found])


def _row(cells):
    return "| " + " | ".join(one_line(str(cell)).replace("|", r"\|") for cell in cells) + " |"
