"""A webhook's receiver, a watch in a process of its own, and a real Prometheus."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import urllib3
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support import Loopback
from tests.support.engine import PROJECT, downloads
from tests.support.engine.machine import free_ports
from tests.support.gateways import program

SECRET_PATH = "/services/T0HUSH/B0HUSH/hush7f3a9c"


def until(look, seconds=90):
    """What `look` gives, once that is anything."""
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.05)
    return seen


def documented(name):
    """The file that docs/watching.md gives under this name."""
    page = (PROJECT / "docs/watching.md").read_text(encoding="utf-8")
    return re.search(rf"^```\w+\n(# \S*{re.escape(name)}\n.*?)^```", page, re.MULTILINE | re.DOTALL)[1]


def samples(text):
    """Each value, by its name and then its labels' values in the order of their names."""
    found = (one for family in text_string_to_metric_families(text) for one in family.samples)
    return {(one.name, *(value for _, value in sorted(one.labels.items()))): one.value for one in found}


def scrape(port):
    return urllib3.request("GET", f"http://127.0.0.1:{port}/metrics", retries=False).data.decode()


class Receiver(Loopback):
    """Answers with each of `failures`, and then with 200. None is no answer."""

    def __init__(self, *failures):
        super().__init__()
        self.address = self.url + SECRET_PATH
        self.failures, self.requests, self.messages = list(failures), [], []

    def answer(self, exchange, body):
        self.requests.append(exchange)
        status = self.failures.pop(0) if self.failures else 200
        if status is None:
            self.closing.wait()
            return
        if status == 200:
            self.messages.append(json.loads(body))
        exchange.reply(status, {"Location": f"{self.url}/elsewhere"}, exchange.path.encode())

    def about(self, id):
        return [message for message in self.messages if message["finding"]["id"] == id]


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def watching(*words, **environment):
    """Gives the process, whose `events` grow as it prints them."""
    command = [sys.executable, "-m", "eskit", "health", "watch", "--json", *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with running(*command, env=os.environ | environment, **pipes) as process:
        process.events = []

        def collect():
            with suppress(ValueError):  # the pipe was closed
                for line in process.stdout:
                    process.events.append(json.loads(line))

        threading.Thread(target=collect, daemon=True).start()
        yield process


def promtool(*words, stdin=""):
    return downloads.run([program("promtool"), *words], input=stdin)


@contextmanager
def prometheus(folder, target_port):
    """Runs on the documented files, only faster. Gives a function that lists the labels of firing alerts."""
    config = documented("prometheus.yml").replace(":9114", f":{target_port}")
    # Whatever the page comes to say, Prometheus is aimed at the test's own port and nothing else.
    job = {"job_name": "eskit", "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}
    assert yaml.safe_load(config) == {"rule_files": ["eskit.rules.yml"], "scrape_configs": [job]}
    (folder / "prometheus.yml").write_text(
        config + "global: {scrape_interval: 1s, evaluation_interval: 1s}\n"
    )
    (folder / "eskit.rules.yml").write_text(documented("eskit.rules.yml"))
    promtool("check", "config", folder / "prometheus.yml")
    address = f"127.0.0.1:{free_ports(1)[0]}"

    def firing():
        with suppress(urllib3.exceptions.HTTPError, ValueError):  # it is still starting
            reply = urllib3.request("GET", f"http://{address}/api/v1/alerts", retries=False).json()
            return [alert["labels"] for alert in reply["data"]["alerts"] if alert["state"] == "firing"]
        return []

    flags = [f"--web.listen-address={address}", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with running(program("prometheus"), *flags, cwd=folder, stderr=subprocess.DEVNULL):
        yield firing
