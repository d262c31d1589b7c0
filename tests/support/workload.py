"""Replaying the steps of an incident in tests/health/workload.

A step is a request with what its reply must show, or `documents` to index. In its text, `{i}` counts repeats or
documents, `{unique}` is new for each run, and `{today}`, `{days_ago_N}` and `{iso_days_ago_N}` are dates.
"""

import json
import re
import threading
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta


def fill(value, number, unique=""):
    def date(found):
        day = datetime.now(UTC) - timedelta(days=int(found[2]))
        return day.strftime("%Y-%m-%d" if found[1] else "%Y.%m.%d")

    text = json.dumps(value).replace("{i}", str(number)).replace("{unique}", unique)
    text = text.replace("{today}", "{days_ago_0}")
    return json.loads(re.sub(r"\{(iso_)?days_ago_(\d+)\}", date, text))


def replay(server, steps):
    unique = uuid.uuid4().hex[:8]
    for step in steps:
        for number in range(step.get("repeat", 1)):
            if "documents" in step:
                _index(server, fill(step["path"], number, unique), step["documents"], unique)
            else:
                _request(server, fill(step, number, unique))


def _request(server, step):
    status, reply = server.exchange(step["method"], step["path"], step.get("body"))
    expected = step.get("expect_status", range(200, 300))
    assert status in ([expected] if isinstance(expected, int) else expected), (step, reply[:1000])
    assert step.get("contains", "") in reply, (step, reply[:1000])
    assert "lacks" not in step or step["lacks"] not in reply, (step, reply[:1000])


def _index(server, path, documents, unique):
    action = {
        key: documents[name] for name, key in (("id", "_id"), ("routing", "routing")) if name in documents
    }
    lines = []
    for number in range(documents["count"]):
        lines += fill([{"index": action}, documents["source"]], number, unique)
    refresh = json.dumps(documents.get("refresh", True))
    body = "".join(json.dumps(line) + "\n" for line in lines)
    reply = server.request("POST", f"{path}/_bulk?refresh={refresh}", body)
    refused = {"error" in item["index"] for item in reply["items"]}
    assert refused == {documents.get("rejected", False)}, reply["items"][:2]


@contextmanager
def in_background(work):
    """Calls `work` again and again."""
    over = threading.Event()

    def loop():
        while not over.wait(0.01):
            work()

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def under_load(server, steps):
    return in_background(lambda: replay(server, steps))
