from django.utils import timezone

from dashboard.fleet.amounts import HOUR
from dashboard.fleet.models import Block, Recording
from dashboard.fleet.report import Report, recorded_times
from dashboard.fleet.tasks import advance
from tests.dashboard.kinds.watching import at

PAGE, ROUTE = "/capacity/fleet/", "/api/v1/fleet"
MODEL = "nvidia.com/gpu.product"


def reports(monkeypatch):
    """For tests of sums, which have no API server. Rights are tested on the pages."""
    monkeypatch.setattr(Block, "visible_to", lambda _: Block.unscoped.all())
    monkeypatch.setattr(Recording, "visible_to", lambda _: Recording.unscoped.all())

    def report(since, until):
        clock = type("Clock", (), {"now": timezone.now()})
        period = (int(at(hours).timestamp()) // HOUR * HOUR for hours in (since, until))
        return Report(clock, recorded_times(clock), *period)

    return report


def record_a_moment(cluster):
    """Two rounds, of which the first only begins the record."""
    for _ in range(2):
        advance(cluster, timezone.now())
