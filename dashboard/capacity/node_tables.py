"""The tables of a node's page. Rows come with the latest first."""

from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.capacity.history import state_badge
from dashboard.jobs.addresses import known_as
from dashboard.jobs.endings import ending_badge
from dashboard.jobs.failures.causes import cause_of
from dashboard.jobs.failures.words import explain
from dashboard.jobs.models import Attempt
from dashboard.kinds.units import to_time
from dashboard.ui import components
from dashboard.ui.components import NOTHING, elapsed, link
from dashboard.ui.tables import Column, Table


class MomentColumn(Column):
    """Of seconds since 1970."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, css="nowrap", default=NOTHING, **options)

    def render(self, value: float) -> SafeString:
        return components.minute(to_time(value))

    def text(self, value: float) -> datetime:
        return to_time(value)


class OutageTable(Table):
    keyed_by = ("start", "reason")
    reason = Column("Fault", css="name", default=NOTHING)
    start = MomentColumn("From")
    end = MomentColumn("Until")
    lasted = Column(css="number")

    class Meta:
        orderable = False

    def render_end(self, record: Any) -> SafeString | str:
        return components.minute(to_time(record.end)) if record.end else "Now"

    def render_lasted(self, record: Any) -> SafeString:
        return elapsed(to_time(record.start), to_time(record.end) if record.end else None)

    def value_lasted(self, record: Any) -> Any:
        return (to_time(record.end) if record.end else timezone.now()) - to_time(record.start)


class StateTable(OutageTable):
    state = Column(labelled=False, spell=state_badge)
    reason = Column(default=NOTHING, labelled=False)

    class Meta:
        orderable = False
        sequence = ("state", "...")


class AttemptTable(Table):
    keyed_by = ("job_id", "started")
    name = Column("Job", accessor="job__name", css="name")
    namespace = Column(accessor="job__namespace", labelled=False)
    ended_by = Column("Ended by", labelled=False, spell=ending_badge)
    at = MomentColumn("When")
    lasted = Column("Attempt lasted", css="number")
    pod = Column(visible=False)
    reason = Column(visible=False)
    uid = Column("UID", accessor="job_id", visible=False)

    class Meta:
        orderable = False

    def render_name(self, record: Attempt) -> SafeString:
        cause, job = cause_of(record, failed=True), record.job
        return format_html(
            '{}{}<span class="sub">Pod {}{}</span>',
            link(job.get_absolute_url(), known_as(job)[0]),
            SafeString(' <span class="tag">Deleted</span>') if job.deleted else "",
            record.pod,
            f" {explain(cause).what}." if cause else "",
        )

    def render_lasted(self, record: Attempt) -> SafeString:
        return elapsed(to_time(record.started), to_time(record.ended) if record.ended else None)

    def value_lasted(self, record: Attempt) -> Any:
        return record.ended and to_time(record.ended) - to_time(record.started)
