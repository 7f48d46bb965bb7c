from collections import Counter
from math import ceil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from dashboard.fleet import waits
from dashboard.fleet.amounts import HOUR, WEEK, WIDTHS, Tally, block_start, cover
from dashboard.fleet.demand import lacking
from dashboard.kinds.units import to_time

HOURS = st.integers(490_000, 491_000)
TIMES = st.floats(490_000 * HOUR, 490_400 * HOUR)


@given(HOURS, HOURS, st.sampled_from(WIDTHS))
def test_a_period_is_covered_once_by_whole_blocks(first, last, widest):
    hours = []
    for width, start, end in cover(first * HOUR, last * HOUR, widest):
        assert width <= widest and (start, end) == (
            block_start(start, width),
            block_start(end, width),
        )
        hours += range(start // HOUR, end // HOUR)
    assert hours == list(range(first, last))


def test_a_week_begins_on_a_monday():
    assert f"{to_time(block_start(1_800_000_000, WEEK)):%a %H:%M}" == "Mon 00:00"


@given(st.lists(st.tuples(TIMES, TIMES, st.sampled_from([0.1, 1, 8])), max_size=4))
def test_each_block_has_its_overlap_with_what_was_held(spans):
    tally = Tally()
    for span in spans:
        tally.hold("A100", "held", *span)
    totals = Counter()
    for (width, start, _), (amounts, _) in tally.blocks().items():
        overlaps = (max(0, min(b, start + width) - max(a, start)) * gpus for a, b, gpus in spans)
        assert amounts.held == approx(sum(overlaps), abs=1e-3)
        totals[width] += amounts.held
    whole = sum(max(0, end - start) * gpus for start, end, gpus in spans)
    assert [totals[width] for width in WIDTHS] == approx([whole] * 3, abs=1e-3)


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=60))
def test_percentiles_are_within_a_twentieth(seconds):
    counts = Counter(waits.key(8, one) for one in seconds) + Counter([waits.key(9, 5)])
    exact = [sorted(seconds)[ceil(len(seconds) * share / 100) - 1] for share in (50, 90)]
    assert waits.percentiles(counts, 8) == approx((len(seconds), *exact), rel=0.05, abs=1)


@pytest.mark.parametrize(
    ("name", "free", "expected"),
    [
        ("H100", {"H100": 2, "L4": 100}, 6),
        ("H100", {"H100": 9}, 0),
        ("H100", {"L4": 100}, 8),  # it has no node now
        ("H100", {"H100": None}, 0),
        ("", {"H100": 9, "L4": 1}, 2),
        ("", {"H100": 0, "L4": 4}, 0),
    ],
)
def test_only_demand_beyond_the_free_gpus_is_lacking(name, free, expected):
    assert lacking({"H100": 8, "": 4}, free, name) == expected
