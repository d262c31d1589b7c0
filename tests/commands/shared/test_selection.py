import time
from contextlib import suppress
from datetime import timedelta
from fnmatch import fnmatchcase
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eskit.base.errors import EskitError
from eskit.base.text import matcher
from eskit.registry.finding import find
from scripts.sample import NOW, Sample, SampleIndex, SampleReader

GB = 1024**3


def cluster(names, **details):
    """Index number n was created n days ago, and holds n GB."""
    indices = [SampleIndex(name, NOW - timedelta(days=n, hours=1), n, n * GB) for n, name in enumerate(names)]
    return SampleReader(Sample(indices, [], **details))


def listed(reader, names=(), **filters):
    rows = find("index list").call(reader, {"names": list(names), **filters})
    return [index.name for index in rows], " ".join(rows.notes)


def test_age_size_and_keep_newest_combine():
    reader = cluster(["a-0", "a-1", "a-2", "a-3", "b-4", "b-5"])

    assert listed(reader, older_than="3 days")[0] == ["a-3", "b-4", "b-5"]
    assert listed(reader, larger_than="1gb", smaller_than="4GB")[0] == ["a-2", "a-3"]
    assert listed(reader, ["a-*", "b-*"], keep_newest=1)[0] == ["a-1", "a-2", "a-3", "b-5"]
    assert listed(reader, ["b-*"], older_than="1d", keep_newest=2)[0] == []
    assert listed(reader, ["a-*"], exclude=["a-0"], keep_newest=1)[0] == ["a-2", "a-3"]


def test_a_date_in_a_name_counts_from_the_end_of_its_period():
    # It is 14:00 on 31 March 2026, the Tuesday of week 14.
    due = ["d-2026.03.29", "m-2026.02", "w-2026-w13"]
    not_due = ["d-2026.03.30", "m-2026.03", "w-2026-w14"]
    unclear = ["orders", "x-03.04.2020"]

    names, notes = listed(cluster(due + not_due + unclear), older_than="1d", age_from="name")

    assert names == due and "orders" in notes and "x-03.04.2020" in notes


NAME = st.text("ab-.%+é[1", min_size=1, max_size=4).filter(
    lambda name: name[0] not in "-+" and name.strip(".")
)
WORD = st.one_of(
    NAME, st.text("ab*,. -_", max_size=4), st.sampled_from(["*", "_all", "a*", "**", "%2A", "-a"])
)
FILTERS = st.fixed_dictionaries(
    {},
    optional={
        "exclude": st.lists(WORD, max_size=2),
        "older_than": st.sampled_from(["0d", "2d", "99d"]),
        "keep_newest": st.integers(0, 3),
        "larger_than": st.sampled_from(["1gb", "3gb"]),
        "hidden": st.booleans(),
        "allow_empty": st.booleans(),
    },
)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    st.lists(NAME, unique=True, min_size=1, max_size=8),
    st.lists(WORD, max_size=3),
    FILTERS,
    st.sampled_from([("index delete", {}), ("index close", {}), ("index set", {"replicas": 2})]),
    st.data(),
)
def test_a_write_names_exactly_what_the_plan_and_the_listing_show(existing, words, filters, change, data):
    names = words[:1] + data.draw(st.lists(st.sampled_from([*existing, "*"]), max_size=2))
    reader = cluster(existing)
    with suppress(EskitError):
        plan = find(change[0]).call(reader, {"names": names, **filters, **change[1]})

        segments = [step.request.path.split("?")[0].split("/")[1] for step in plan.steps]
        written = [unquote(name) for segment in segments for name in segment.split(",")]
        assert written == [target.name for target in plan.targets] == listed(reader, names, **filters)[0]
        assert names and set(written) <= set(existing)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.text("ab*", min_size=1, max_size=6), st.text("ab", max_size=6))
def test_a_star_matches_as_it_does_in_a_shell(pattern, name):
    assert bool(matcher([pattern]).match(name)) == fnmatchcase(name, pattern)


def test_a_long_list_is_sent_in_batches_that_the_server_takes(cli, live, hosts, proxy):
    for number in range(22):
        live.create_index(f"{number:02}-{'x' * 240}")

    assert cli("index", "delete", "*", "--yes").code == 0

    assert len(proxy.writes) == 2 and live.index_names() == []


def test_what_cron_needs(cli, live, hosts, proxy):
    for name in ("logs-1", "logs-2"):
        live.create_index(name)

    def delete(*words):
        return cli("index", "delete", *words, "--yes")

    young = delete("logs-*", "--older-than", "30d")
    assert young.code == 0 and "Nothing to do" in young.out
    assert (delete("none-*").code, delete("none-*", "--allow-empty").code) == (1, 0)
    assert delete("logs-*", "--max-targets", "1").code == 3
    assert "could be minutes or months" in delete("logs-*", "--older-than", "1M").err
    assert proxy.writes == []


def test_an_exclusion_covers_an_alias_and_a_mistyped_one_is_pointed_out(cli, live, hosts):
    for name in ("logs-1", "logs-2"):
        live.create_index(name)
    live.request("PUT", "/logs-1/_alias/precious")

    def plan(exclude):
        return cli("index", "delete", "logs-*", "--exclude", exclude, "--dry-run", "--json").json["plan"]

    assert [target["name"] for target in plan("precious")["targets"]] == ["logs-2"]
    assert "--exclude logs-11 names nothing. Did you mean logs-1?" in plan("logs-11")["notes"]


def test_a_kept_index_is_never_deleted(cli, live, hosts, proxy):
    hosts('keep = ["orders*"]')
    for name in ("orders-1", "logs-1"):
        live.create_index(name)

    refused = cli("index", "delete", "*", "--yes")

    assert refused.code == 3 and "keep list" in refused.err and proxy.writes == []


@pytest.fixture
def backed_up(live, engine, hosts):
    if "data_streams" in engine.features:
        live.request("PUT", "/_index_template/events", {"index_patterns": ["events"], "data_stream": {}})
        live.request("PUT", "/_data_stream/events")
    for name in ("saved", "reborn"):
        live.create_index(name, docs=1)
    live.create_repo("repo")
    time.sleep(0.3)  # the server dates snapshots by a clock that ticks five times a second
    live.request("PUT", "/_snapshot/repo/first?wait_for_completion=true")
    live.request("DELETE", "/reborn")
    for name in ("reborn", "bare", ".secret"):
        live.create_index(name, docs=1)


@pytest.mark.needs("data_streams")
def test_coverage_includes_streams_and_knows_a_namesake_from_a_backup(cli, backed_up):
    result = cli("snapshot", "coverage", "--json")

    rows = {row["stream"] or row["name"]: row["snapshot"] for row in result.json}
    assert rows == {"bare": None, "reborn": None, "events": "repo/first", "saved": "repo/first"}
    assert "reborn: repo/first holds an earlier index" in result.err and ".secret" in result.err


def test_the_plan_of_a_delete_says_what_is_backed_up(cli, backed_up):
    plan = cli("index", "delete", "bare", "reborn", "saved", "--dry-run", "--json").json["plan"]

    bare, reborn, saved = (target["note"] for target in plan["targets"])
    assert bare.endswith("NO BACKUP") and "earlier index" in reborn
    assert "backup repo/first" in saved and "unchanged since" in saved


def test_an_unreadable_repository_makes_coverage_unknown_rather_than_none(cli, backed_up, proxy):
    proxy.fault(403, path="^/_snapshot/repo")

    assert {row["backed_up"] for row in cli("snapshot", "coverage", "--json").json} == {None}
