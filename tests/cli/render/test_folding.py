"""Stacks and queries fold at punctuation, so that the terminal never has to cut a word."""

import re
import sys
from dataclasses import dataclass

import pytest

from eskit.base.data import to_json
from eskit.cli.render import output, tables

FRAMES = [
    "org.apache.lucene.search.IndexSearcher.search(IndexSearcher.java:720)",
    "org.elasticsearch.search.aggregations.bucket.terms.GlobalOrdinalsStringTermsAggregator"
    "$RemapGlobalOrds.collectGlobalOrd(GlobalOrdinalsStringTermsAggregator.java:612)",
]
INDEX = ".ds-logs-kubernetes.container_logs-production-2026.03.01-000042"
QUERY = to_json(
    {"query": {"bool": {"filter": [{"wildcard": {f"message_{n}": "*timeout*"}} for n in range(6)]}}}
)


@dataclass
class Thread:
    thread: str
    stack: list[str]


@dataclass
class Task:
    id: str
    action: str
    description: str


def words(text):
    return re.findall(r"\w+", text)


@pytest.mark.parametrize("columns", [80, 100, 120])
def test_each_frame_starts_a_line_and_fits(monkeypatch, capsys, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    tables.show([Thread("elasticsearch[node-1][search][T#3]", FRAMES)])
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= columns
    assert lines[1:3] == ["stack", f"  {FRAMES[0]}"]
    assert "".join(line.strip() for line in lines[3:]) == FRAMES[1]
    assert words("\n".join(lines[3:])) == words(FRAMES[1])


@pytest.mark.parametrize("columns", [80, 100, 120])
@pytest.mark.parametrize(
    "description", [QUERY, f"indices[{INDEX}], source[{QUERY}]", f"Failed:\n\tat {FRAMES[1]}"]
)
@pytest.mark.parametrize("listed", [True, False])
def test_a_query_fits_with_every_word_whole(monkeypatch, capsys, columns, description, listed):
    monkeypatch.setenv("COLUMNS", str(columns))
    task = Task("oTUltX4IQMOUUVeiohTt8A:12345", "indices:data/read/search", description)
    tables.show([task] if listed else task)
    shown = capsys.readouterr().out
    assert max(map(len, shown.expandtabs().splitlines())) <= columns
    assert set(words(description)[2:]) <= set(words(shown))
    assert (INDEX in shown) == (INDEX in description)


def test_a_name_stays_whole_and_a_pipe_gets_one_line(monkeypatch):
    assert output.wrap(QUERY, sys.stdout) == QUERY
    monkeypatch.setenv("COLUMNS", "40")
    assert output.wrap(f"Closed {INDEX} now", sys.stdout, "  ") == f"  Closed\n  {INDEX}\n  now"
