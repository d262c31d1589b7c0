from dataclasses import replace

import pytest

from eskit.cluster.model.indices import read_indices
from eskit.commands.shared.filters import Filters
from eskit.commands.shared.selection import select
from scripts.sample import GB, NOW, Sample, SampleReader
from tests.support.backups import add_red_index
from tests.support.constructed import day
from tests.support.tiers import daily


def selected(indices, *patterns, **filters):
    rows = select(SampleReader(Sample(indices, [])), patterns, Filters(**filters))
    return {index.name for index in rows}, " ".join(rows.notes)


@pytest.mark.parametrize(
    ("filters", "days"),
    [
        ({"keep_size": "3gb"}, [3, 4]),
        ({"keep_size": "2.9gb"}, [2, 3, 4]),
        ({"keep_size": "1mb"}, [1, 2, 3, 4]),
        ({"keep_size": "5gb"}, []),
        ({"keep_size": "1gb", "keep_newest": 4}, [4]),
        ({"keep_size": "1gb", "older_than": "3d"}, [3, 4]),
    ],
)
def test_each_pattern_keeps_its_newest_that_fit(filters, days):
    names, _ = selected([*daily(range(5), "a"), *daily(range(5), "b")], "a-*", "b-*", **filters)

    assert names == {day(ago, series) for ago in days for series in "ab"}


def test_a_small_old_index_does_not_fill_a_gap():
    names, _ = selected([*daily([0, 1]), *daily([2], size=1)], "*", keep_size="1.5gb")

    assert names == {day(1), day(2)}


def test_an_index_made_ahead_does_not_stand_in_for_the_newest_data():
    ahead = replace(daily([-1], size=200, created=NOW)[0], docs=0)

    names, notes = selected([ahead, *daily([0, 1])], "*", keep_size="1mb")

    assert names == {day(1)} and f"as the newest data always is: {day(0)}" in notes


@pytest.mark.parametrize(
    ("primaries_only", "days", "said"), [(False, [1, 2], "included"), (True, [2], "without")]
)
def test_replicas_count_unless_told_otherwise(primaries_only, days, said):
    reader = SampleReader(Sample(daily(range(3)), []))
    indices = read_indices(reader)
    indices |= {name: replace(index, size_bytes=2 * GB) for name, index in indices.items()}

    rows = select(reader, ["*"], Filters(keep_size="2gb", primaries_only=primaries_only))

    assert {index.name for index in rows} == set(map(day, days)) and said in rows.notes[0]


def test_a_write_index_and_an_unknown_size_are_never_selected(cli, live, hosts):
    add_red_index(live, "x-red")
    for name in ("x-closed", "x-written", "x-old", "x-new"):
        live.create_index(name, docs=3)
    live.request("POST", "/x-closed/_close")
    live.request("PUT", "/x-written/_alias/x", {"is_write_index": True})

    result = cli("index", "delete", "x-*", "--keep-size", "1b", "--yes")

    said = " ".join((result.out + result.err).split())
    assert result.code == 0 and "replicas included" in said and "(closed or red): x-closed, x-red" in said
    assert live.index_names() == ["x-closed", "x-new", "x-red", "x-written"]
