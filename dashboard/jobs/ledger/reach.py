"""How far the ledger can answer for a viewer."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from django.db.models import FloatField, QuerySet
from django.utils.functional import cached_property

from dashboard.jobs.caveats import of_history
from dashboard.jobs.ledger.calendar import DAY
from dashboard.jobs.ledger.models import Book, Booking
from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.ui.caveats import ASK_AN_ADMIN, Caveat, Code
from tenants.access.prepared import prepared
from tenants.access.viewer import Viewer
from tenants.compiled import Given

BEHIND_SECONDS = 120


class Reach:
    def __init__(self, viewer: Viewer, now: datetime) -> None:
        self.viewer, self.now = viewer, now

    @cached_property
    def books(self) -> list[Book]:
        """The filled Books of the clusters that show the viewer any jobs."""
        ids = [one.cluster.id for one in self.viewer.showing(JOB_RESOURCES)]
        return list(Book.unscoped.filter(pk__in=ids).exclude(filled=None))

    def holds(self, label_keys: Iterable[str] = ()) -> bool:
        """Whether every job is booked, with these labels."""
        keys = set(label_keys)
        filled = len(self.books) == len(self.viewer.showing(JOB_RESOURCES))
        return filled and all(keys <= book.labels.keys() for book in self.books)

    @property
    def shows_single_jobs(self) -> bool:
        """Whether the viewer has a right to a job by its name, which gives no right to sums."""
        self.viewer.prepare(JOB_RESOURCES)  # which leaves out a cluster that cannot be reached
        scopes = (s for one in self.viewer.clusters for s in one.scopes(JOB_RESOURCES))
        return any(scope.names or scope.objects for scope in scopes)

    @cached_property
    def waiting_since(self) -> float | None:
        """The oldest change to the viewer's jobs that is not yet booked."""

        def build() -> QuerySet[Any]:
            due = Booking.visible_to(self.viewer).filter(due__lte=Given("now", FloatField()))
            return due.order_by("due").values_list("due")[:1]

        self.viewer.prepare(JOB_RESOURCES)  # the query is kept under these scopes
        found = prepared(self.viewer, Reach, build).plain(now=self.now.timestamp())
        return found[0][0] if found else None

    def caveats(
        self, since: datetime | None, until: datetime, label_keys: Collection[str] = ()
    ) -> list[Caveat]:
        kept = {
            book.pk: max(
                [book.whole_from.timestamp(), *(book.labels.get(k, 0) for k in label_keys)]
            )
            for book in self.books
        }
        found = of_history(self.viewer, since, until, kept)
        if not self.holds(label_keys):
            detail = "Porthole has not finished adding up its stored jobs, so hours may be missing."
            found.append(Caveat(Code.STALE, "Still loading.", detail))
        elif (self.waiting_since or self.now.timestamp()) < self.now.timestamp() - BEHIND_SECONDS:
            detail = f"Recent changes to jobs are not yet in the sums. {ASK_AN_ADMIN}"
            found.append(Caveat(Code.STALE, "The ledger is behind.", detail))
        return found

    def jobs_during(self, start: float, end: float) -> tuple[list[str], list[str]]:
        """The UIDs of jobs that may have been active: those within one day, and the others."""
        bookings = Booking.visible_to(self.viewer).values_list("uid", flat=True)
        meanwhile = bookings.filter(ended__gte=start, began__lt=end)
        # With `=`, Django would write a test that SQLite's index cannot serve.
        short = meanwhile.filter(overnight__in=[False], ended__lt=end + DAY)
        changed = bookings.filter(due__lte=self.now.timestamp())
        return list(short), [*meanwhile.filter(overnight__in=[True]), *changed]
