"""Which documents an index and its copy hold, in a temporary file: ids and versions, and no contents."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from eskit.cluster.model.sequence_numbers import Span, Version

BLOCK = 4096
# `blocks` counts a long span without reading it. `suspects` has the ids that were touched since they last agreed.
_SCHEMA = f"""
PRAGMA recursive_triggers = ON;
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -65536;
CREATE TABLE documents (id, is_copy, shard, seq_no, routing, version, PRIMARY KEY (id, is_copy, shard)) WITHOUT ROWID;
CREATE INDEX by_number ON documents (is_copy, shard, seq_no);
CREATE TABLE blocks (is_copy, shard, block, size, PRIMARY KEY (is_copy, shard, block)) WITHOUT ROWID;
CREATE TABLE suspects (id PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE due (id PRIMARY KEY) WITHOUT ROWID;
CREATE TRIGGER added AFTER INSERT ON documents BEGIN
    INSERT INTO blocks VALUES (new.is_copy, new.shard, new.seq_no / {BLOCK}, 1)
        ON CONFLICT (is_copy, shard, block) DO UPDATE SET size = size + 1;
    INSERT INTO suspects VALUES (new.id) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER removed AFTER DELETE ON documents BEGIN
    UPDATE blocks SET size = size - 1
        WHERE is_copy = old.is_copy AND shard = old.shard AND block = old.seq_no / {BLOCK};
    INSERT INTO suspects VALUES (old.id) ON CONFLICT DO NOTHING;
END;
"""
_IN_SPAN = "documents WHERE is_copy = ? AND shard = ? AND seq_no >= ? AND seq_no < ?"
_CLEAR_AGREEING = """
DELETE FROM suspects WHERE NOT EXISTS (
    SELECT 1 FROM documents AS one WHERE one.id = suspects.id AND NOT EXISTS (
        SELECT 1 FROM documents AS other WHERE other.id = one.id AND other.is_copy != one.is_copy
            AND other.routing IS one.routing AND other.version = one.version))
"""


class Part(NamedTuple):
    """A shard of the source or of the copy."""

    is_copy: bool
    shard: int


class Ledger:
    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_SCHEMA)
        self._lock = threading.Lock()

    def _run(self, statement: str, *values: Any) -> list[Any]:
        with self._lock:
            return [row[0] for row in self._database.execute(statement, values)]

    def count(self, part: Part, span: Span) -> int:
        start, end = span
        first, last = -(-start // BLOCK), end // BLOCK
        if first >= last:
            return int(self._run(f"SELECT count(*) FROM {_IN_SPAN}", *part, start, end)[0])
        blocks = "SELECT total(size) FROM blocks WHERE is_copy = ? AND shard = ? AND block >= ? AND block < ?"
        edges = self.count(part, (start, first * BLOCK)) + self.count(part, (last * BLOCK, end))
        return int(self._run(blocks, *part, first, last)[0]) + edges

    def total(self, is_copy: bool) -> int:
        return int(self._run("SELECT total(size) FROM blocks WHERE is_copy = ?", is_copy)[0])

    def replace(self, part: Part, spans: Iterable[Span], found: Iterable[Version]) -> None:
        """A document's new version also takes the place of its old one, wherever that lies."""
        rows = ((one.id, *part, one.seq_no, one.routing, one.version) for one in found)
        with self._lock:
            self._database.executemany(f"DELETE FROM {_IN_SPAN}", ((*part, *span) for span in spans))
            self._database.executemany("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?, ?, ?)", rows)

    def find_due(self, unsure: dict[Part, Span]) -> int:
        """Count the ids to copy again: those on which the two differ, and those in the `unsure` spans."""
        self._run(_CLEAR_AGREEING)
        self._run("DELETE FROM due")
        self._run("INSERT INTO due SELECT id FROM suspects")
        for part, span in unsure.items():
            self._run(f"INSERT OR IGNORE INTO due SELECT id FROM {_IN_SPAN}", *part, *span)
        return int(self._run("SELECT count(*) FROM due")[0])

    def due(self, size: int) -> Iterator[list[str]]:
        """Those ids, in batches."""
        last = ""
        while batch := self._run("SELECT id FROM due WHERE id > ? ORDER BY id LIMIT ?", last, size):
            yield batch
            last = batch[-1]

    def in_copy(self, ids: list[str]) -> list[str]:
        return [id for id in ids if self._run("SELECT 1 FROM documents WHERE id = ? AND is_copy", id)]
