from datetime import UTC, datetime, timedelta

import pytest

from eskit.commands.disk.free.scope import scope_of
from eskit.commands.disk.usage import disk_usage
from scripts.sample import GB, NOW, Sample, SampleIndex, SampleReader
from tests.support.backups import add_stream
from tests.support.invocations import Invocation
from tests.support.tiers import Tiered, daily

INVOCATION = Invocation()


def rolled(*hours_ago, name="app-{:06}"):
    return [
        SampleIndex(name.format(number), NOW - timedelta(hours=hours), 10, GB)
        for number, hours in enumerate(hours_ago, 1)
    ]


WEEK = range(1, 8)
CASES = {
    "a partial day": ([*daily(WEEK), *daily([0], size=5)], GB, "growing"),
    "an old spike": ([*daily(WEEK), *daily([20], size=90 * GB)], GB, "growing"),
    "a back-fill": (daily(WEEK, created=NOW), GB, "growing"),
    "a day made ahead": ([*daily(WEEK), *daily([-5], size=1, created=NOW)], GB, "growing"),
    "every other day": (daily(range(1, 20, 2)), GB // 2, "growing"),
    "an end": (daily(range(20, 30)), 0, "stopped"),
    "today alone": (daily([0]), None, "unknown"),
    "rollover": (rolled(*range(241, 0, -12)), 2 * GB, "growing"),
    "rollover all at once": (rolled(48.002, 48.001, 48), None, "unknown"),
    "rollover after a back-fill": (rolled(97.002, 97.001, 97, 49, 25, 1), GB, "growing"),
    "dated rollover, back-filled": (rolled(0.2, 0.1, 0.05, name="app-2026.03.2{0}-{0:06}"), 0, "stopped"),
    "months": (rolled(1500, 1400, name="app-2026.{:02}"), 0, "stopped"),
    "retention": (daily(range(35), managed=True), GB, "level"),
    "retention to come": (daily(range(10), managed=True), GB, "growing"),
    "retention that is overdue": (daily(range(60), managed=True), GB, "growing"),
    "one index": (rolled(500, name="orders"), None, "unknown"),
}


@pytest.mark.parametrize("case", CASES)
def test_growth_comes_from_the_indices_own_dates(case):
    indices, rate, trend = CASES[case]

    (row,) = disk_usage(SampleReader(Sample(indices, [])))

    assert (row.indices, row.size_bytes) == (len(indices), sum(index.size for index in indices))
    assert (row.bytes_per_day, row.trend) == (rate, trend)
    assert row.note or trend == "growing"


def test_a_series_fills_the_tier_in_which_it_comes_to_rest():
    indices = [
        *daily(range(10), size=10 * GB),
        *daily(range(35), "kept", managed=True),
        *daily([40], "ended"),
    ]

    rows = {row.name: row for row in disk_usage(SampleReader(Tiered(indices, [])), by="tier")}

    warm = rows["warm"]
    assert warm.bytes_per_day == 10 * GB
    assert (warm.days_until_low, warm.days_until_high, warm.days_until_flood_stage) == (75, 80, 85)
    assert (rows["hot"].bytes_per_day, rows["hot"].days_until_low) == (0, None)


def test_growth_ends_when_retention_begins():
    def days(size):
        reader = SampleReader(Tiered(daily(range(10), size=size * GB, managed=True), []))
        return next(row.days_until_low for row in disk_usage(reader, by="node") if row.name == "w")

    assert (days(10), days(50)) == (None, 15)


def test_a_disk_with_only_lone_indices_has_no_forecast():
    (row,) = disk_usage(SampleReader(Sample(rolled(500, name="orders"), [])), by="node")

    assert (row.bytes_per_day, row.days_until_high, row.unknown_growth_bytes) == (None, None, GB)
    assert "cannot be told" in row.note


def test_a_tier_or_a_node_counts_only_its_own_copies():
    indices = daily(range(5))
    reader = SampleReader(Tiered(indices, []))

    assert scope_of(reader, "hot", None).sizes == {index.name: GB for index in indices[:3]}
    assert scope_of(reader, None, "w").sizes == {index.name: GB for index in indices[3:]}
    assert scope_of(reader, None, "w").level(20 * GB) == "8.0%"


@pytest.mark.every_engine
def test_a_real_cluster_and_its_cache(cli, live, hosts, engine):
    names = [f"logs-{datetime.now(UTC) - timedelta(days=ago):%Y.%m.%d}" for ago in (3, 2, 1)]
    for name in names:
        live.create_index(name, docs=20)
    live.request("POST", f"/{names[0]}/_close")
    if "data_streams" in engine.features:
        add_stream(live)
    assert cli("cache", "refresh").code == 0

    for flags in ([], ["--cached"]):
        rows = {row["series"]: row for row in cli("disk", "usage", "--json", *flags).json}
        logs = rows["logs-*"]
        assert (logs["indices"], logs["unsized_indices"]) == (3, 1)
        assert logs["bytes_per_day"] == pytest.approx(logs["size_bytes"] / 2, abs=1)
        assert "data_streams" not in engine.features or rows["events"]["indices"] == 2
        (node,) = cli("disk", "usage", "--by", "node", "--json", *flags).json
        assert node["name"] == live.node and node["bytes_per_day"] > 0


@pytest.mark.parametrize("columns", [80, 160])
def test_bars_fit_a_terminal_and_stay_out_of_a_pipe(cli, terminal, columns):
    session = terminal("disk", "usage", "--host", "demo", columns=columns)
    session.finish()

    bars = [line for line in session.text.splitlines() if "█" in line]
    assert bars[0].startswith("metricbeat-*") and bars[-1].startswith("data")
    assert max(map(len, bars)) <= columns
    assert cli("disk", "usage", "--host", "demo").out.isascii()
