"""How long `index migrate` refuses writes, with a writer at about 50 a second."""

import json
import subprocess
import sys
import time
from statistics import median

from bench.measure import row
from tests.support.engine import catalog, start_cluster
from tests.support.migrations import Application

RUNS = 3


def measure(bench):
    with start_cluster(engine=catalog.LOCAL["7"]) as server:
        bench.configure({"x": server.url}, "protected = false\n")
        small, large = ([_run(bench, server, docs) for _ in range(RUNS)] for docs in (20_000, 200_000))
    for docs, runs, most in (("20,000", small, 5), ("200,000", large, 5)):
        pause, felt, whole, rate = map(median, zip(*runs, strict=True))
        detail = f"the writer waited {felt:.2f} s; the job took {whole:.0f} s, at {rate:.0f} writes a second"
        yield row(f"`index migrate` by a copy, {docs} documents: pause", pause, most, " s", detail)


def _run(bench, server, docs):
    server.wipe()
    server.create_index("orders-v1", settings={"number_of_shards": 2})
    server.request("PUT", "/orders-v1/_alias/orders")
    app = Application(server, "orders").fill(docs)
    words, env, _ = bench.eskit("index migrate orders --field price=double --yes --json", "")
    started = time.monotonic()
    with app:
        result = subprocess.run(words, env=env, capture_output=True, text=True, check=False)
        time.sleep(0.2)
    seconds = time.monotonic() - started
    if result.returncode or app.found() != app.documents:
        sys.exit(f"The migration failed, or lost a write:\n{result.stdout}{result.stderr[-2000:]}")
    return (
        json.loads(result.stdout)["pause_seconds"],
        app.longest_refusal,
        seconds,
        app.counts.total() / seconds,
    )
