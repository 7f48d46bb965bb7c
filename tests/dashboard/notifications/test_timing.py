"""Sweeps played through minute by minute."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.notifications.models import Notice
from dashboard.notifications.timing import due

MINUTE = timedelta(minutes=1)
START = datetime(2026, 1, 1, tzinfo=UTC)


def play(ends, sweep="sweep"):
    """`ends` gives each run's minute and event. Returns each mail's minute and runs."""
    pending, told, mails = [], set(), []
    for minute in range(max(at for at, _ in ends) + 2):
        now = START + minute * MINUTE
        pending += [
            Notice(job_id=str(run), event=event, sweep=sweep, created=now)
            for run, (at, event) in enumerate(ends)
            if at == minute and event
        ]
        runs = {str(run): "running" for run, (at, _) in enumerate(ends) if at > minute}
        notices, unfinished = due(pending, {sweep: runs}, told, MINUTE, now)
        if notices:
            mails.append((minute, sorted(int(one.job_id) for one in notices)))
            told |= {(sweep, one.event) for one in notices if unfinished}
            pending = pending[len(notices) :]
    return mails


def sizes(mails):
    return [(minute, len(runs)) for minute, runs in mails]


@pytest.mark.parametrize(
    ("ends", "mails"),
    [
        pytest.param([(0, "failed")], [(1, 1)], id="one job"),
        pytest.param([(0, "failed")] * 200, [(1, 200)], id="all at once"),
        pytest.param([(n // 50 * 4, "failed") for n in range(200)], [(13, 200)], id="in waves"),
        pytest.param([(n, "finished") for n in range(200)], [(199, 200)], id="a slow success"),
        pytest.param(
            [(n, "failed") for n in range(200)], [(15, 16), (199, 184)], id="slow failure"
        ),
        pytest.param([(0, "failed"), (90, "failed")], [(1, 1), (91, 1)], id="two tries, no sweep"),
        pytest.param([(0, "finished")] * 9 + [(900, "")], [(360, 9)], id="one run never ends"),
    ],
)
def test_how_many_mails_and_when(ends, mails):
    assert sizes(play(ends)) == mails


def test_a_watched_job_waits_for_no_sweep():
    assert sizes(play([(0, "finished")] + [(100, "")] * 9, sweep="")) == [(1, 1)]


@given(
    st.lists(st.tuples(st.integers(0, 120), st.sampled_from(["failed", "finished"])), min_size=5)
)
def test_each_run_is_told_once_in_at_most_two_mails(ends):
    mails = play(ends)
    assert sorted(run for _, runs in mails for run in runs) == list(range(len(ends)))
    assert len(mails) <= 2
