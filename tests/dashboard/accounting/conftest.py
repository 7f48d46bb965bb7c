import pytest

from tests.dashboard.accounting.world import World


@pytest.fixture
def world(db, monkeypatch):
    return World(monkeypatch)
