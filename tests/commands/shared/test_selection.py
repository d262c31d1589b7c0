from contextlib import suppress
from datetime import timedelta
from fnmatch import fnmatchcase
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eskit.base.errors import EskitError
from eskit.base.text import matcher
from eskit.changes.keep_list import refuse_kept
from eskit.registry.finding import find
from scripts.sample import NOW, Sample, SampleIndex, SampleReader
from tests.support.backups import add_stream, take
from tests.support.selection import cluster, listed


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


def test_an_implied_write_index_is_refused_if_it_is_made_to_roll_over(eskit, live, proxy):
    live.create_index("app-000001")
    live.request("PUT", "/app-000001/_alias/app")
    for line in ("delete app-*", "retire app-* --repo b"):
        result = eskit(f"index {line} --yes")
        assert (result.code, proxy.writes) == (3, []) and "write index of app" in result.text
    assert "will go too: shop" in eskit("index delete orders --dry-run").text
    # Constructed: this server has no plugin that knows the setting.
    state = live.get("/_cluster/state/metadata/orders?flat_settings=true")
    state["metadata"]["indices"]["orders"]["settings"]["index.lifecycle.rollover_alias"] = "shop"
    proxy.fault((200, state), "GET", "^/_cluster/state/metadata/orders")
    assert "write index of shop" in eskit("index delete orders --yes").text and not proxy.writes


def test_a_shrunken_index_behind_its_old_name_is_no_write_index(eskit, live):
    live.create_index("shrink-app-000001")
    live.request("PUT", "/shrink-app-000001/_alias/app-000001")
    assert eskit("index delete shrink-* --yes").code == 0


def test_a_mistyped_exclusion_stops_a_change_and_an_aged_one_does_not(eskit, live, proxy):
    for name in ("x-precious", "x-2026.02.01"):
        live.create_index(name)
    take(live)
    for line in ("index delete x-*", "snapshot restore b/s --index x-* --replace"):
        result = eskit(f"{line} --exclude x-precios --yes")
        assert (result.code, proxy.writes) == (2, []) and "Did you mean x-precious?" in result.text
        for harmless in ("x-2026.01.01", "unrelated"):
            result = eskit(f"{line} --exclude {harmless} --dry-run")
            assert result.code == 0 and "names nothing" in result.text
    assert eskit("index delete orders --exclude shopp --yes").code == 2
    assert eskit("index list x-* --exclude x-precios").code == 0


@pytest.mark.needs("data_streams")
def test_an_exclusion_pattern_covers_aliases_and_streams(eskit, live):
    add_stream(live)
    live.create_index("other")
    take(live)
    chosen = "* --hidden --exclude sho* --exclude even* --json"
    assert [row["name"] for row in eskit(f"index list {chosen}").json] == ["other"]
    for line in (f"index delete {chosen}", "snapshot restore b/s --replace --exclude sho*,even* --json"):
        assert [target["name"] for target in eskit(f"{line} --dry-run").json["plan"]["targets"]] == ["other"]


def test_keep_covers_the_members_of_an_alias(eskit, proxy, hosts):
    hosts('keep = ["shop"]')
    result = eskit("index delete orders --yes")
    assert (result.code, proxy.writes) == (3, []) and "behind shop" in result.text


def test_an_empty_keep_list_costs_no_request():
    reader = cluster(["a"])
    refuse_kept(reader, ["a"], "delete")
    assert not reader.fetched


def test_doubtful_dates_are_skipped_and_take_no_place_among_the_newest():
    reader = cluster(["ga-2099.01.01", "ga-2026.04.01", "ga-2026.03.01"])
    names, notes = listed(reader, ["ga-*"], keep_newest=1, age_from="name")
    assert names == ["ga-2026.03.01"] and "in the future: ga-2099.01.01." in notes

    reader = cluster(["d-tenant-200105", "x-2025.05", "x-2025.37", "y-2025.05"])
    names, notes = listed(reader, exclude=["x-2025.37"], older_than="1d", age_from="name")
    assert names == ["y-2025.05"] and "d-tenant-200105" in notes and "x-2025.05" in notes

    reader = SampleReader(Sample([SampleIndex("m-202601", NOW - timedelta(days=88), 1, 1)], []))
    assert listed(reader, older_than="1d", age_from="name")[0] == ["m-202601"]
