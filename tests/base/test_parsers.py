"""Seeded properties of the parsers that are eskit's own."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eskit.base.errors import UsageError
from eskit.base.text import printable
from eskit.base.units import parse_duration, parse_size, show_size
from eskit.cluster.readers.bundle.table import parse_table

seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)
GAP = st.sampled_from(["", " ", "  "])
DURATIONS = {
    "s": 1,
    "seconds": 1,
    "m": 60,
    "min": 60,
    "h": 3600,
    "Hours": 3600,
    "d": 86400,
    "D": 86400,
    "days": 86400,
}
SIZES = {"b": 1, "kb": 1024, "MB": 1024**2, "gb": 1024**3, "GB": 1024**3, "GiB": 1024**3, "t": 1024**4}


@seeded
@given(st.integers(0, 9999), GAP, st.sampled_from(list(DURATIONS)), GAP)
def test_a_duration_is_its_number_times_its_unit(number, gap, unit, edge):
    assert parse_duration(f"{edge}{number}{gap}{unit}{edge}") == timedelta(seconds=number * DURATIONS[unit])


@seeded
@given(st.integers(0, 9999), GAP, st.sampled_from(list(SIZES)))
def test_a_size_is_its_number_times_its_unit(number, gap, unit):
    assert parse_size(f"{number}{gap}{unit}") == number * SIZES[unit]


@seeded
@given(st.integers(0, 2**58))
def test_a_size_that_is_shown_reads_back_within_its_rounding(size):
    assert parse_size(show_size(size)) == pytest.approx(size, rel=0.05)


@seeded
@given(
    st.one_of(st.text(), st.text("0123456789.,-e dMgb", max_size=30)),
    st.sampled_from([parse_size, parse_duration]),
)
def test_any_text_gives_an_amount_that_is_not_negative_or_an_error_with_a_remedy(text, parse):
    try:
        amount = parse(text)
    except UsageError as error:
        assert error.hint
    else:
        assert amount >= parse("0") and "-" not in text and "," not in text


@pytest.mark.parametrize(
    ("text", "why"), [("7", "no unit"), ("1M", "minutes or months"), ("2 years", "ambiguous")]
)
def test_an_ambiguous_duration_says_why(text, why):
    with pytest.raises(UsageError, match=why):
        parse_duration(text)


def java_length(text):
    return len(text.encode("utf-16-le")) // 2


@seeded
@given(st.data(), st.lists(st.booleans(), min_size=1, max_size=5), st.sampled_from(["\n", "\r\n"]))
def test_a_text_table_reads_back_whatever_cells_are_blank(data, flush_right, newline):
    titles = [data.draw(st.text("ab.", min_size=1, max_size=8)) + str(n) for n in range(len(flush_right))]
    cell = st.text("a1.-é😀[", max_size=14)
    rows = data.draw(st.lists(st.tuples(*[cell] * len(titles)).filter(any), max_size=5))
    widths = [max(map(java_length, column)) for column in zip(titles, *rows, strict=True)]

    def line(cells):
        pads = [" " * (width - java_length(text)) for text, width in zip(cells, widths, strict=True)]
        return " ".join(
            p + c if right else c + p for c, p, right in zip(cells, pads, flush_right, strict=True)
        )

    parsed = parse_table(newline.join(map(line, [titles, *rows])) + newline)

    assert [tuple(value or "" for value in row.values()) for row in parsed] == rows


@seeded
@given(st.text(st.characters(max_codepoint=0x2100)))
def test_no_control_character_survives_on_its_way_to_the_terminal(text):
    assert not any(ord(c) < 32 or 0x7F <= ord(c) < 0xA0 for c in printable(text) if c not in "\t\n")
