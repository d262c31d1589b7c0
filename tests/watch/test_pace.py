from dataclasses import replace

import pytest

from eskit.watch.pace import Pace
from eskit.watch.rounds import Pulse

CALM = Pulse(None, "green", 1, 0.05)


def full_rounds(pulses, is_unsettled=False):
    pace = Pace(30)
    return [number for number, pulse in enumerate(pulses) if pace.wants_full(pulse, is_unsettled)]


def test_a_calm_cluster_gets_a_full_round_in_ten():
    assert full_rounds([CALM] * 25) == [0, 10, 20]


@pytest.mark.parametrize(
    ("seconds", "indices", "pulse", "fulls"),
    [
        (0.3, 20, CALM, 10),
        (5, 20, CALM, 2),
        (0.3, 5_000, CALM, 2),
        (0.3, None, CALM, 2),
        (0.3, 20, replace(CALM, seconds=8), 2),
    ],
)
def test_only_a_small_and_quick_cluster_gets_one_in_two(seconds, indices, pulse, fulls):
    pace = Pace(30)
    pace.note_cost(seconds, indices)

    assert sum(pace.wants_full(pulse, False) for _ in range(20)) == fulls


def test_a_change_calls_for_one_at_once():
    assert full_rounds([CALM] * 3 + [replace(CALM, version=2)] * 3) == [0, 3]


def test_constant_change_gets_a_third_of_the_rounds_and_leaves_room_for_trouble():
    changing = [replace(CALM, version=number) for number in range(90)]
    trouble = [replace(CALM, signs=number) for number in range(90)]

    assert len(full_rounds(changing)) <= 35 and len(full_rounds(trouble, is_unsettled=True)) <= 37
    assert full_rounds(changing + trouble[:3])[-3:] == [90, 91, 92]


def test_a_slow_cluster_gets_none_for_a_mere_change():
    assert full_rounds([CALM, replace(CALM, version=2, seconds=4)]) == [0]


def test_the_interval_doubles_while_replies_are_slow_and_comes_back():
    pace = Pace(30)

    pauses = [
        pace.pause_after(0, pace.is_slow(replace(CALM, seconds=s))) for s in (0.1, 2, 2, 2, 2, 0.1, 0.1, 0.1)
    ]

    assert pauses == [30, 60, 120, 240, 240, 120, 60, 30]
    assert pace.pause_after(50, was_slow=False) == 50


def test_a_full_round_is_slow_only_against_the_clusters_own():
    large, small = Pace(30), Pace(30)

    assert [large.is_slow_for_full(seconds) for seconds in (20, 30, 70)] == [False, False, True]
    assert [small.is_slow_for_full(seconds) for seconds in (0.2, 3, 12)] == [False, False, True]
