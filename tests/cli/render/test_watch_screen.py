from datetime import UTC, datetime

import pytest

from eskit.cli.render.watch_screen import frame
from eskit.watch.rates import Busy
from eskit.watch.status import Status
from eskit.watch.tracker import Tracked
from tests.support.alerts import NIGHT, alert, event

LONG = "logs-" + "長" * 100


def lines_of(hosts, width, height):
    finding = alert(summary="Writes fail: \x1b[2J[red]a\nb", fix=[f"eskit index open {LONG}"])
    tracked = [Tracked("key", finding, NIGHT, "warning")]
    busiest = [Busy(LONG, (0, 5, 10), (1234.5,))]
    now = datetime.now(UTC)
    statuses = [Status(f"h{n}", 1, read_at=now, tracked=tracked, busiest=busiest) for n in range(hosts)]
    return frame(statuses, [event()] * 50, ["A notice."], width, height)


@pytest.mark.parametrize("hosts", [1, 3, 40])
def test_it_fits_any_height_and_findings_come_first(hosts):
    for height in range(1, 60):
        lines = [line.plain for line in lines_of(hosts, 80, height)]

        assert len(lines) <= height and "WARNING" in lines[0]
        assert height < 6 or any("WARNING blocks.index" in line for line in lines)
        assert not any("\x1b" in line or "\n" in line for line in lines)


@pytest.mark.parametrize("width", [80, 160])
def test_a_long_name_leaves_room_for_its_rates_and_no_fix_is_cut(width):
    lines = lines_of(1, width, 24)

    [rates] = [line for line in lines if "1,234.5" in line.plain]
    assert rates.cell_len <= width and "▁▅█" in rates.plain
    assert "  Fix    eskit health fix blocks.index --host h0" in [line.plain for line in lines]


@pytest.mark.parametrize("events", [0, 50])
def test_a_long_cause_is_whole_where_there_is_room(events):
    cause = " ".join(f"word{number}" for number in range(40))
    tracked = [Tracked("key", alert(cause=cause), NIGHT, "warning")]
    status = Status("h", 1, read_at=datetime.now(UTC), tracked=tracked)

    lines = frame([status], [event()] * events, [], 80, 24)

    shown = " ".join(line.plain.strip() for line in lines if line.cell_len <= 80)
    assert cause in shown and len(lines) <= 24
