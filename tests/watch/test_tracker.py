from dataclasses import replace

import pytest

from eskit.watch.tracker import advance
from tests.support.alerts import ID, alert, seeing

ROUNDS = {
    "w": seeing(alert()),
    "c": seeing(alert(severity="critical")),
    "i": seeing(alert(severity="info")),
    ".": seeing(),
    "?": seeing(checked=()),
    "p": seeing(partial={ID}),
    "P": seeing(alert(), partial={ID}),
    "x": seeing(ignored={ID: {"a"}}),
    "y": seeing(ignored={ID: {"b"}}),
    "s": seeing(alert("pressure.rejections")),
}


def follow(*rounds):
    tracked = []
    return [advance(tracked, round, at_once=not number) for number, round in enumerate(rounds)]


@pytest.mark.parametrize(
    ("seen", "told"),
    [
        ("wwww", "r---"),
        (".www..", "--r--c"),
        (".w....", "------"),
        (".w.w.w.w..w...", "---r---------c"),
        ("w..ww", "r-c-r"),
        ("wcwcwc", "rw----"),
        ("cwwwc", "r---w"),
        ("iii", "---"),
        ("wii", "r-c"),
        ("w????w", "r-----"),
        ("w.???.", "r----c"),
        ("wppp..", "r----c"),
        ("Ppp", "r-c"),
        ("wx..", "r---"),
        ("wyy", "r-c"),
        (".s", "-r"),
    ],
)
def test_what_is_told_of_each_round(seen, told):
    events = follow(*(ROUNDS[letter] for letter in seen))

    assert "".join("".join(one.event[0] for one in own) or "-" for own in events) == told


def test_a_finding_outlasts_its_figures_and_resources():
    changing = [alert(summary=f"{n} indices: logs-{n}", resources=[f"logs-{n}"]) for n in range(5)]

    raised, cleared = (one for own in follow(*map(seeing, changing), seeing(), seeing()) for one in own)

    assert raised.key == cleared.key and cleared.finding == changing[-1]


@pytest.mark.parametrize("order", [1, -1])
def test_two_causes_with_one_id_are_told_apart(order):
    write = alert(summary="The write thread pool rejects 5", resources=["node-1"])
    search = alert(summary="The search thread pool rejects 5", resources=["node-1"])
    later = seeing(replace(search, summary="The search thread pool rejects 900"))

    first, second, third = follow(seeing(*[write, search][::order]), later, later)

    assert len(first) == 2 and not second
    assert [(one.event, one.finding) for one in third] == [("cleared", write)]
