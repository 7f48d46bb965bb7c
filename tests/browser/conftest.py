import pytest

from tests.support.demo import RunningDemo


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    with RunningDemo(tmp_path_factory.mktemp("demo")) as running:
        yield running
