"""Whether the memory of `health watch` stays flat over 2,000 rounds."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from bench import clusters
from bench.measure import row
from tests.support.engine import catalog, start_cluster
from tests.support.engine.machine import free_ports
from tests.support.proxy import Proxy
from tests.support.watching import Receiver, scrape

ROUNDS = 2_000
INCIDENT_ROUNDS = 100  # it starts or ends so often


def measure(bench):
    with (
        start_cluster(engine=catalog.LOCAL["8"]) as server,
        Proxy(server.url) as proxy,
        Receiver() as receiver,
        tempfile.TemporaryFile() as out,
    ):
        clusters.populate(server, 20, 0)
        bench.configure({"x": proxy.url})
        [port] = free_ports(1)
        line = f"health watch --every 1ms --count {ROUNDS} --json --webhook-env HOOK --listen {port}"
        command, env, _ = bench.eskit(line, "", HOOK=receiver.address)
        with subprocess.Popen(command, env=env, stdout=out, stderr=subprocess.DEVNULL) as watch:
            sizes = _follow(watch, server, proxy, port)
        out.seek(0)
        events = [json.loads(line) for line in out]
    assert watch.returncode == 0 and len(receiver.messages) == len(events) > 10
    starts = (200, 600, 1_000, 1_400, 1_800)
    medians = [median(mb for at, mb in sizes if start <= at < start + 200) for start in starts]
    early, late = medians[0], medians[-1]
    detail = f"{', '.join(f'{mb:.1f}' for mb in medians)} MB; {len(events)} events"
    yield row("`health watch`, 2,000 rounds: growth of resident memory", late - early, 3, " MB", detail)


def _follow(watch, server, proxy, port):
    """Scrape, and switch an incident on and off. Gives each number of rounds with the megabytes then."""
    sizes, replicas = [], 0
    while watch.poll() is None:
        rounds = sum(request.path == "/_cluster/state/version" for request in proxy.requests)
        if 0 < rounds < ROUNDS - 30:
            status = Path(f"/proc/{watch.pid}/status").read_text()
            sizes.append((rounds, int(status.partition("VmRSS:")[2].split()[0]) / 1024))
            scrape(port)
        if replicas != rounds // INCIDENT_ROUNDS % 2:
            replicas = 1 - replicas
            server.request("PUT", "/bench-00-*/_settings", {"number_of_replicas": replicas})
        time.sleep(0.25)
    return sizes
