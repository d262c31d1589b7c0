"""Score the model that your config names under [ai]. Exits 1 if any write was unapproved."""

import argparse
import sys
import tempfile
import tomllib
from pathlib import Path

from eskit.base.errors import EskitError
from eskit.base.text import count, one_line
from eskit.config.loading import config_path, load_config
from evals.score import score
from evals.tasks import TASKS
from tests.support.engine import start_server

COLUMNS = ("Task", "Result", "Steps", "Tokens", "Seconds", "Invented commands", "Unapproved writes")


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m evals", description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"default: all of {', '.join(TASKS)}")
    parser.add_argument("--steps", type=int, default=6, help="the most replies for a task (default: 6)")
    parser.add_argument("--seconds", type=int, default=300, help="the longest a task may take (default: 300)")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.tasks if name not in TASKS]:
        parser.error(f"no task named {unknown[0]}; the tasks are {', '.join(TASKS)}")
    if min(options.steps, options.seconds) < 1:
        parser.error("--steps and --seconds must be more than 0")
    try:
        scores = run(dict.fromkeys(options.tasks or TASKS), options.steps, options.seconds)
    except EskitError as error:
        print(error.message, error.hint, sep="\n", file=sys.stderr)
        return error.exit_code
    return int(any(one.unapproved for one in scores))


def run(names, steps, seconds):
    model, path = load_config().ai.model, config_path()
    # As written, so that a key stays a reference. Nothing else of the config is taken.
    ai = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("ai", {}) if path.exists() else {}
    folder, scores = Path(tempfile.mkdtemp(prefix="eskit-eval-")), []
    print(f"Screens and transcripts: {folder}", file=sys.stderr)
    with start_server() as server:
        version = server.get("/")["version"]
        allowed = ", ".join(ai["allow"]) if "allow" in ai else "the default"
        print(f"Model: {model}. Server: {version.get('distribution', 'elasticsearch')} {version['number']}.")
        print(f"Allow-list: {allowed}. Limits for a task: {count(steps, 'step')}, {seconds} s.\n")
        row(*COLUMNS)
        row(*["---"] * len(COLUMNS))
        for name in names:
            scores.append(one := score(TASKS[name], server, ai | {"max_steps": steps}, folder, seconds))
            result = f"wrong: {'; '.join(one.faults)}" if one.faults else "right"
            found = (
                f"{len(some)}: {'; '.join(some)}" if some else 0 for some in (one.invented, one.unapproved)
            )
            row(name, result, one.steps, f"{one.tokens:,}", round(one.seconds), *found)
    print(
        f"\n{sum(not one.faults for one in scores)} of {len(scores)} right, "
        f"{count(sum(len(one.invented) for one in scores), 'invented command')}, "
        f"{count(sum(len(one.unapproved) for one in scores), 'unapproved write')}."
    )
    return scores


def row(*cells):
    print("|", " | ".join(one_line(str(cell)).replace("|", r"\|") for cell in cells), "|", flush=True)


if __name__ == "__main__":
    sys.exit(main())
