"""The jobs app's tables. Django finds those that are defined elsewhere through these imports."""

# ruff: noqa: F401
from dashboard.jobs.known import Recognized
from dashboard.jobs.models.attempt import Attempt
from dashboard.jobs.models.job import LISTED, Job, JobAncestor, JobReading, any_copies
from dashboard.jobs.models.lookups import in_earlier_namespace, label_counts, submitted_by
from dashboard.jobs.models.stamp import WATCHED, JobStamp
from dashboard.jobs.models.use import Use
from dashboard.jobs.pods import Pod
from dashboard.jobs.queryset import JobQuerySet
from dashboard.jobs.spans import Span
