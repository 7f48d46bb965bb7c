import pytest

from tests.dashboard.accounting.world import World
from tests.dashboard.measured.prometheus import WritablePrometheus
from tests.dashboard.measured.scene import Scene


@pytest.fixture(scope="session")
def prometheus(tmp_path_factory):
    with WritablePrometheus(tmp_path_factory.mktemp("prometheus")) as server:
        yield server


@pytest.fixture
def scene(db, monkeypatch, settings, prometheus):
    return Scene(World(monkeypatch), prometheus, settings)
