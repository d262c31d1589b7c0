"""Log lines in each server's layout."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.engine import PROJECT

NOON = datetime(2025, 3, 1, 12, 0, 0, 123_000, UTC)
STAR = {"query": {"wildcard": {"page": {"wildcard": "*shoes*", "boost": 1.0}}}}
GC = "o.e.m.j.JvmGcMonitorService"


def later(seconds, start=NOON):
    return start + timedelta(seconds=seconds)


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def plain(text, at=NOON, node="n1", level="INFO", logger="o.e.n.Node", hours=0):
    """`hours` is the offset of the machine's zone."""
    local = at + timedelta(hours=hours)
    return (
        f"[{local:%Y-%m-%dT%H:%M:%S},{at.microsecond // 1000:03}][{level:<5}][{logger:<25}] [{node}] {text}"
    )


def ecs(text, at=NOON, node="n1", level="INFO", logger="org.elasticsearch.node.Node", more=()):
    stamp = at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    record = {"@timestamp": stamp, "log.level": level, "log.logger": logger, "elasticsearch.node.name": node}
    return json.dumps(record | ({"message": text} if text else {}) | dict(more))


def slow_ecs(body, at=NOON, took=1200, index="visits", client=None, more=()):
    fields = {"message": f"[{index}][0]", "took_millis": took, "id": client}
    fields["source"] = json.dumps(compact(body))[1:-1]
    named = {f"elasticsearch.slowlog.{key}": value for key, value in fields.items()}
    return ecs("", at, level="WARN", logger="index.search.slowlog.query", more=named | dict(more))


def slow_plain(body, at=NOON, took=1200, index="visits", client="", hours=0):
    text = f"[{index}][0] took[1s], took_millis[{took}], total_shards[1], source[{compact(body)}], id[{client}], "
    return plain(text, at, level="WARN", logger="i.s.s.query", hours=hours)


def gc_pause(ms, at=NOON):
    stamp = at.isoformat(timespec="milliseconds").replace("+00:00", "+0000")
    return f"[{stamp}][7][gc          ] GC(3) Pause Full (G1 Compaction Pause) 500M->256M(512M) {ms:.3f}ms"


def described(node):
    return (
        f"{{{node}}}{{aGVsbG8td29ybGQtMTIzNA}}{{ZXBoZW1lcmFsLTEyMzQ1Ng}}{{10.0.0.2}}{{10.0.0.2:9300}}{{dim}}"
    )


def left(node, at, reason="disconnected"):
    who = described(node)
    text = f"node-left[{who} reason: {reason}], term: 1, version: 9, delta: removed {{{who}}}"
    return plain(text, at, logger="o.e.c.s.MasterService")


def joined(node, at):
    who = described(node)
    text = f"node-join[{who} joining], term: 1, version: 9, delta: added {{{who}}}"
    return plain(text, at, logger="o.e.c.s.MasterService")


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return str(path)


def log_at_home(stage):
    """For the sweeps: `{home}/server.log`, with the stage's names in it."""
    name = stage.names["orders"].partition("\n")[0]
    write(Path(os.environ["HOME"], "server.log"), left(name, NOON), slow_ecs(STAR, index=name, client=name))


def sample(name=""):
    """Other people's logs, which are not in the repository."""
    path = PROJECT.parent / "shared/user-files/logs" / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return str(path)
