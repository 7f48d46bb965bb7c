import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

from tenants import timers


def load(monkeypatch, text):
    monkeypatch.setenv(timers.VARIABLE, text)
    return runpy.run_path(timers.__file__)


def test_a_drill_shortens_only_the_timers_that_it_names(monkeypatch):
    found = load(monkeypatch, '{"LEASE_SECONDS": 4}')
    assert (found["LEASE_SECONDS"], found["LIFETIME"]) == (4, 50)


@pytest.mark.parametrize("text", ['{"LIFETIME": 51}', '{"LIFETIME": 0}', '{"LIFETIMES": 5}'])
def test_no_timer_can_be_lengthened_or_misspelt(monkeypatch, text):
    with pytest.raises(ImproperlyConfigured, match="LIFETIME"):
        load(monkeypatch, text)
