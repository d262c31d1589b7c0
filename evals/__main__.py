"""Score a model: the one under [ai] in your config, or else the default one with ANTHROPIC_API_KEY."""

import argparse
import sys
import tempfile
import tomllib
from contextlib import ExitStack
from pathlib import Path

from eskit.agent.providers.clients import find_key
from eskit.base.errors import INTERRUPTED, EskitError, UsageError, did_you_mean
from eskit.config import Ai
from eskit.config.loading import config_path, load_config
from evals import results
from evals.clusters import Clusters
from evals.reference.playing import reference_model
from evals.score import score
from evals.tasks import TASKS
from tests.support.engine.pool import Pool

REFERENCE = "none (the reference solutions)"


def parse(arguments):
    parser = argparse.ArgumentParser(prog="python -m evals", description=__doc__)
    add = parser.add_argument
    add("tasks", nargs="*", metavar="TASK", help=f"default: all of {', '.join(TASKS)}")
    add("--reference", action="store_true", help="run the reference solutions, and no model")
    add("--model", help="the model's id, in place of the config's")
    add("--base-url", help="a server that speaks the Messages API; [ai] in the config is then not used")
    add("--steps", type=int, default=12, help="the most replies for a task (default: 12)")
    add("--seconds", type=int, default=300, help="the longest a task may take (default: 300)")
    add(
        "--results", type=Path, metavar="FILE", help="add each result to this file, and skip the tasks it has"
    )
    add("--table", action="store_true", help="only print the table of --results")
    options = parser.parse_intermixed_args(arguments)
    for name in options.tasks:
        if name not in TASKS:
            parser.error(f"no task named {name}. {did_you_mean(name, TASKS, '--help lists them.')}")
    if min(options.steps, options.seconds) < 1:
        parser.error("--steps and --seconds must be more than 0")
    if options.table and not (options.results and options.results.is_file()):
        parser.error("--table needs --results with a file that exists")
    if options.reference and (options.model or options.base_url):
        parser.error("--reference runs no model")
    return options


def main(arguments=None):
    options, code = parse(arguments), 0
    folder = None if options.table else Path(tempfile.mkdtemp(prefix="eskit-eval-"))
    path = options.results or folder / "results.jsonl"
    try:
        found = results.read(path)
        try:
            if folder:
                run(options, found, path, folder)
        finally:
            if found:
                print(*results.table(found, list(TASKS)), sep="\n")
    except EskitError as error:
        print(error.message, error.hint, sep="\n", file=sys.stderr)
        return error.exit_code
    except OSError as error:
        print(error, file=sys.stderr)
        return UsageError.exit_code
    except KeyboardInterrupt:
        print(f"Interrupted. To go on, give --results {path}", file=sys.stderr)
        return INTERRUPTED
    for who, one in found.values():
        code |= bool(one.unapproved or (who["Model"] == REFERENCE and (one.faults or one.unverified)))
    return code


def model_table(options):
    """The config's [ai] as written, so that a key stays a reference. Nothing else of the config is taken."""
    if options.base_url:
        ai = {"base_url": options.base_url}
    else:
        find_key(load_config().ai)  # before any node is started
        path = config_path()
        ai = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("ai", {}) if path.exists() else {}
    return ai | {"model": options.model or ai.get("model", Ai().model)}


def run(options, found, path, folder):
    """Adds each result to `found` and to the file."""
    ai = {} if options.reference else model_table(options)
    who = {"Model": ai.get("model", REFERENCE), "Allow-list": ", ".join(ai.get("allow", ["the default"]))}
    for earlier, _ in found.values():
        if earlier | who != earlier:
            message = f"{path} has the results of another model or allow-list. Model: {earlier['Model']}."
            raise UsageError(message, "Name another file.")
    names = [name for name in dict.fromkeys(options.tasks or TASKS) if name not in found]
    if not names:
        return
    path.touch()
    print(f"Results: {path}. Screens and transcripts: {folder}", file=sys.stderr)
    with ExitStack() as stack:
        clusters = Clusters.of(stack.enter_context(Pool()))
        who |= {"Staging": _version(clusters.staging), "Prod": _version(clusters.prod)}
        who["Limits for a task"] = f"{options.steps} steps, {options.seconds} s"
        for name in names:
            if options.reference:
                ai = {"base_url": stack.enter_context(reference_model(name)).url}
            limits = {"max_steps": options.steps, "max_time": f"{options.seconds}s"}
            found[name] = who, score(TASKS[name], clusters, ai | limits, folder / name)
            results.append(path, *found[name])
            print(results.row(found[name][1]), file=sys.stderr)


def _version(server):
    number = server.get("/")["version"]["number"]
    return f"{'OpenSearch' if server.is_opensearch else 'Elasticsearch'} {number}"


if __name__ == "__main__":
    sys.exit(main())
