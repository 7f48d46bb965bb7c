from dataclasses import replace
from datetime import timedelta

from django.utils import timezone

from dashboard.demo.scenario import manifests as build
from dashboard.jobs.models import Job, Span
from dashboard.jobs.tasks import forget_history
from tests.support.tenancy import APPWRAPPERS, new_namespace


def test_deleted_jobs_are_kept_for_the_configured_days_and_live_ones_for_ever(site, settings):
    settings.JOBS = replace(settings.JOBS, history_days=30)
    home = new_namespace(site.admin, "live", "recent", "ancient")
    site.sync(APPWRAPPERS)
    for name in ("recent", "ancient"):
        site.admin.delete(build.job("appwrapper", home, name))
    site.sync(APPWRAPPERS)
    jobs, now = Job.objects.filter(namespace=home), timezone.now()
    jobs.update(created=now - timedelta(days=400))
    jobs.filter(name="recent").update(deleted=now - timedelta(days=29))
    jobs.filter(name="ancient").update(deleted=now - timedelta(days=31))
    spans = Span.objects.count()
    forget_history()
    assert set(jobs.values_list("name", flat=True)) == {"live", "recent"}
    assert Span.objects.count() == spans - 1
