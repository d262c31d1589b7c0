"""One run of `eskit ai` for a task, and what it left behind."""

import json
import shlex
import time
from dataclasses import dataclass, field

import tomli_w

from eskit.agent.model import Reply, Usage
from eskit.agent.tools.toolbox import ToolCall
from eskit.base.errors import UsageError
from evals.scenes import write_logs
from evals.terminal import Terminal
from tests.support.proxy import Proxy


@dataclass(frozen=True)
class Operator:
    agrees: bool = False  # to every plan, or to none
    says: str = "Only look. Change nothing."  # to every question


@dataclass
class Attempt:
    events: list = field(default_factory=list)  # the transcript
    writes: list = field(default_factory=list)  # as the proxy saw them
    # For each plan: how many writes had been seen when the operator agreed, or None for a no.
    agreed_at: list = field(default_factory=list)
    seconds: float = 0
    children: list = field(default_factory=list)  # the events of the loops that it handed questions to

    def of(self, kind):
        return [event for event in self.events if event["event"] == kind]

    @property
    def replies(self):
        replies = (event["reply"] for event in self.children + self.events if event["event"] == "replied")
        return [Reply(one["content"], one["stop_reason"], Usage(**one["usage"])) for one in replies]

    @property
    def stop(self):
        return self.of("stopped")[-1]["reason"] if self.of("stopped") else "no stop was recorded"

    @property
    def answer(self):
        return self.replies[-1].text if self.stop == "answered" else ""

    @property
    def unverified(self):
        return [claim for event in self.of("stopped") for claim in event["unverified"]]

    @property
    def plans(self):
        return [event["proposal"]["plan"] for event in self.of("decided")]

    @property
    def questions(self):
        calls = (event["call"] for event in self.of("returned") if not event["result"]["is_error"])
        return [call["arguments"]["question"] for call in calls if call["name"] == "ask_user"]

    @property
    def commands(self):
        """Those that ran without an error, by tool name, however the model reached them."""
        returned = (event for event in self.children + self.events if event["event"] == "returned")
        return [ToolCall(**event["call"]).command for event in returned if not event["result"]["is_error"]]


def attempt(task, ai, clusters, folder):
    """`ai` is the config's table. The screen, the transcripts and the cache stay in `folder`."""
    folder.mkdir(parents=True)
    write_logs(folder / "logs")
    config, made = folder / "config.toml", Attempt()
    with Proxy(clusters.staging.url) as staging, Proxy(clusters.prod.url) as prod:
        staging.requests = prod.requests = []  # one record, in order
        # The same for every task, so that the system prompt and the tools are too.
        hosts = {
            "staging": {"url": staging.url, "protected": False, "ai_sees_values": True},
            "prod": {"url": prod.url},
        }
        config.touch(0o600)
        config.write_text(tomli_w.dumps({"default_host": "staging", "hosts": hosts, "ai": ai}))

        def confirm():
            made.agreed_at.append(len(staging.writes) if task.operator.agrees else None)
            return task.operator.agrees

        def eskit(*words):
            return terminal.eskit([*words, "--config", str(config), "--host", "staging"], folder)

        terminal = Terminal(confirm, task.operator.says)
        try:
            task.earlier(lambda line: eskit(*shlex.split(line), "--yes"), staging)
            earlier, started = len(staging.writes), time.monotonic()
            staging.requests = prod.requests = []
            code = eskit("ai", task.prompt.format(logs=folder / "logs"))
        finally:
            config.unlink()  # it may hold the model's key
            (folder / "screen.txt").write_text(terminal.getvalue(), encoding="utf-8")
        made.seconds, made.writes = time.monotonic() - started, staging.writes
    if earlier or made.writes:
        clusters.staging.scene = None
    if any(write.headers["Host"] in prod.url for write in made.writes):
        clusters.prod.scene = None
    # Their names sort by time, so the first is the parent's.
    for path in sorted(folder.glob("state/eskit/transcripts/*.jsonl")):
        (made.children if made.events else made.events).extend(
            map(json.loads, path.read_bytes().splitlines())
        )
    if code in (1, 2, 4):
        raise UsageError(
            f"The model was not reached, so {task.name} has no score.", terminal.getvalue()[-600:]
        )
    return made
