"""Each module breaks a cluster and a set of Porthole's processes of its own."""

import pytest

from tests.end_to_end.conftest import cluster, stack  # noqa: F401
from tests.faults.drill import Drill


@pytest.fixture
def drill(stack):  # noqa: F811
    return Drill(stack)
