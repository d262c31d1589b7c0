"""A small prepared cluster behind a proxy, on which any command can be run again and again."""

import itertools
import json
import os
import shlex
from contextlib import contextmanager

import pytest

from eskit.base import files
from tests.support.engine.wipe import escape
from tests.support.fake_model import call, say
from tests.support.invocations import all_invocations
from tests.support.pretender import Pretender

NAMES = ("orders", "work", "shop", "backups", "spare", "nightly", "old", "logs")
NUMBERS = itertools.count()


class Stage(Pretender):
    """Every name ends in `tail`. `rewrite(path, reply)` may alter each JSON reply of the server."""

    def __init__(self, live, tail=""):
        super().__init__(live)
        self.rewrite, self.changed = None, False
        self.names = {name: name + tail for name in NAMES} | {"node": live.node, "task": None}
        self._new_tail = tail.partition("\n")[0]  # eskit gives nothing a name with a line break
        self.names["spare"] = f"spare{self._new_tail}"

    def prepare(self):
        self.live.wipe()
        self.live.create_index(self.names["orders"], docs=2)
        self.live.create_repo(self.names["backups"])
        self.snapshot("nightly")
        template = {"index_patterns": ["logs-*"], "template": {"aliases": {self.names["logs"]: {}}}}
        self.send("PUT /_index_template/{logs}", template)
        self.point_alias()

    def send(self, request, body=None):
        """Straight to the server, whatever it answers."""
        method, path = request.split()
        path = path.format(**{key: escape(str(name)) for key, name in self.names.items()})
        return self.live.request(method, path, body, expect=None)

    def snapshot(self, key):
        body = {"indices": self.names["orders"], "include_global_state": False}
        self.send(f"PUT /_snapshot/{{backups}}/{{{key}}}?wait_for_completion=true", body)

    def point_alias(self):
        add = {"add": {"index": self.names["orders"], "alias": self.names["shop"]}}
        self.send("POST /_aliases", {"actions": [add]})

    def _forward(self, request, body):
        self.changed |= request.is_write
        reply = super()._forward(request, body)
        if reply and self.rewrite and reply[2].startswith((b"{", b"[")):
            return *reply[:2], json.dumps(self.rewrite(request.path, json.loads(reply[2]))).encode()
        return reply

    @contextmanager
    def playing(self, name, cli, model, configure):
        """Gives `run(*more, faults=(), host="")`, which starts from the same state each time.

        `faults` holds the arguments of `fault`, and `host` further lines for the host's config.
        `run(through=function)` hands the command's words to that function in place of the command line.
        """
        invocation = all_invocations()[name]
        self.cli, self.changed = cli, True
        model.respond(
            lambda request: say("Done.") if model.results(request) else call("health_report", host="test")
        )

        def settle(host="", url=None, more=""):
            table = f'[hosts.test]\nurl = "{url or self.url}"\nprotected = false\n{host}\n'
            configure(f'default_host = "test"\n{table}{model.config}{more}')

        def run(*more, faults=(), through=cli, **config):
            self.heal()
            self.arranged = False
            settle()
            if self.changed:
                self.replies, self.effects = {}, {}
                self.names["new"] = f"new{next(NUMBERS)}{self._new_tail}"
                invocation.arrange(self)
            invocation.rewind(self)
            settle(**config)
            self.changed, self.arranged = False, True
            self.clear()
            self.struck = [self.fault(**fault) for fault in faults]
            address = (config.get("url") or self.url).split("@")[-1].removeprefix("http://")
            places = {"root": self.live.repo_root, "home": os.environ["HOME"], "url": address}
            words = [word.format(**self.names, **places) for word in shlex.split(invocation.line)]
            return through(*name.split(), *words, *more)

        try:
            yield run
        finally:
            self.heal()
            self.replies, self.effects = {}, {}
            invocation.tidy(self)
            if invocation.writes:
                self.send("DELETE /_snapshot/{backups}/new*")
                for index in self.live.index_names():
                    if index != self.names["orders"]:
                        self.live.status("DELETE", f"/{escape(index)}")

    def forget_receipt(self):
        """Leave the latest change as a kill right after its intent was logged would."""
        path = max((files.state_dir() / "history").glob("*.jsonl"))
        path.write_bytes(path.read_bytes().splitlines(keepends=True)[0])


@contextmanager
def staged(server, scene, tail=""):
    """The cluster is prepared only if it does not hold `scene` from the last test."""
    with Stage(server, tail) as stage:
        if server.scene != scene:
            stage.prepare()
            server.scene = scene
        yield stage


@pytest.fixture
def hurried(monkeypatch):
    """No pauses between the tries of a read."""
    monkeypatch.setattr("eskit.cluster.readers.live.RETRY_PAUSES", (0, 0))
    monkeypatch.setattr("eskit.cluster.readers.reader.Reader.pause", lambda reader, seconds: None)
