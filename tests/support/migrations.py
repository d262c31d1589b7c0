"""An application that writes while an index is migrated, and kills for the eskit that migrates it."""

import json
import random
import threading
import time
from collections import Counter
from contextlib import suppress

from eskit.cluster.transport.connection import Connection


class Killed(BaseException):
    """Nothing in eskit catches this, so its journal ends as after a kill."""


class Application:
    """Creates, updates and deletes documents through one name, and remembers what was acknowledged."""

    def __init__(self, server, name, seed=0, per_second=50):
        self.server, self.name, self.dice, self.gap = server, name, random.Random(seed), 1 / per_second
        self.documents, self.ids = {}, []
        self.counts = Counter()
        self.longest_refusal = 0.0
        self._stop = threading.Event()

    def fill(self, docs):
        for start in range(0, docs, 10_000):
            new = {f"d{n}": {"price": n, "note": "first"} for n in range(start, min(start + 10_000, docs))}
            lines = "".join(f'{{"index":{{"_id":"{id}"}}}}\n{json.dumps(one)}\n' for id, one in new.items())
            assert not self.server.request("POST", f"/{self.name}/_bulk", lines)["errors"]
            self.documents |= new
        self.ids = list(self.documents)
        return self

    def write(self):
        """Whether the write was acknowledged."""
        number = self.counts.total()
        kind = self.dice.choice(["create", "update", "delete"] if self.ids else ["create"])
        id = f"n{number}" if kind == "create" else self.dice.choice(self.ids)
        body = None if kind == "delete" else {"price": number, "note": kind}
        status, text = self.server.exchange("PUT" if body else "DELETE", f"/{self.name}/_doc/{id}", body)
        reply = json.loads(text)
        result = reply.get("result") or f"refused with {status}"
        self.counts[result] += 1
        if result == "created" and kind == "create":
            self.ids.append(id)
        if result in ("created", "updated"):
            self.documents[id] = body
        elif result == "deleted":
            del self.documents[id]
        return "result" in reply

    def _run(self):
        last = due = time.monotonic()
        while not self._stop.wait(max(due - time.monotonic(), 0)):
            due = max(due + self.gap, time.monotonic() - 1)
            if self.write():
                self.longest_refusal = max(self.longest_refusal, time.monotonic() - last)
                last = time.monotonic()

    def __enter__(self):
        self._stop.clear()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._stop.set()
        self._thread.join()

    def found(self):
        """Every document behind its name."""
        self.server.request("POST", f"/{self.name}/_refresh")
        reply = self.server.get(f"/{self.name}/_search?size=10000&scroll=1m&sort=_doc")
        pairs = []
        while reply["hits"]["hits"]:
            pairs += [(hit["_id"], hit["_source"]) for hit in reply["hits"]["hits"]]
            reply = self.server.request(
                "POST", "/_search/scroll", {"scroll": "1m", "scroll_id": reply["_scroll_id"]}
            )
        self.server.request("DELETE", "/_search/scroll", {"scroll_id": reply["_scroll_id"]}, expect=None)
        assert len(pairs) == len(dict(pairs))
        return dict(pairs)


class Moments:
    """Calls `act(moment, method, path)` before and after each write that eskit sends."""

    def __init__(self, monkeypatch):
        self.act = lambda moment, method, path: None
        send = Connection.send

        def around(connection, method, path, *rest):
            is_read = method == "GET" or "/_search" in path or "/explain" in path
            if not is_read:
                self.act("before", method, path)
            reply = send(connection, method, path, *rest)
            if not is_read:
                self.act("after", method, path)
            return reply

        monkeypatch.setattr(Connection, "send", around)

    def once(self, moment, words, action):
        def act(now, method, path):
            if now == moment and words in path:
                self.act = lambda *_: None
                action()

        self.act = act

    def kill_at(self, moment, words):
        def kill():
            raise Killed

        self.once(moment, words, kill)


def settings_of(server, index):
    return server.get(f"/{index}/_settings?flat_settings=true")[index]["settings"]


def leftovers(server, index):
    """Its pins and blocks, and what a migration sets only for a time."""
    words = (".blocks.", ".allocation.require.", "gc_deletes")
    return [key for key in settings_of(server, index) if any(word in key for word in words)]


def own_indices(server):
    """All but the one in which the server keeps the results of tasks."""
    return [name for name in server.index_names() if name != ".tasks"]


def said(result):
    return " ".join(f"{result.out} {result.err}".split())


def killed_at_each(cli, moments, line):
    """Kill it at each moment that it reaches for the first time, and resume. Gives the result and the moments."""
    passed = []

    def act(*moment):
        if moment not in passed:
            passed.append(moment)
            raise Killed

    moments.act = act
    while True:
        with suppress(Killed):
            return cli(*(["resume"] if passed else line), "--yes"), passed
