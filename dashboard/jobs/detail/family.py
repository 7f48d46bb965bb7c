"""A job among its relatives: what owns it, what it owns, and which pods are its own."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property

from django.db.models import Q

from dashboard.jobs.detail.models import FailedPod
from dashboard.jobs.detail.pods import Attempt
from dashboard.jobs.kinds import KINDS, appwrapper, argo, flyte
from dashboard.jobs.kinds.summary import State
from dashboard.jobs.models import Job, JobQuerySet
from tenants.kube.resources import PODS, Resource
from tenants.viewer import Viewer

MOST_OWNED = 20
MOST_FAILED_PODS = 200


class Family:
    """All from the cache, and only what the viewer may see."""

    def __init__(self, viewer: Viewer, job: Job) -> None:
        self.viewer, self.job, self.kind = viewer, job, KINDS[job.kind]
        self.is_workflow = self.kind in (argo.KIND, flyte.KIND)

    @property
    def resource(self) -> Resource:
        return next(one for one in self.kind.resources if one.key == self.job.resource)

    @property
    def deletes_failed_pods(self) -> bool:
        """Whether today's AppWrapper controller, and not MCAD, has cleared up after a failure."""
        wrapper = self.owner or self.job
        failed = wrapper.last_state == State.FAILED or wrapper.retries
        return bool(failed) and wrapper.pod_selector.startswith(appwrapper.POD_LABEL)

    @cached_property
    def owner(self) -> Job | None:
        return self._neighbours().filter(uid=self.job.owner_uid).first()

    @cached_property
    def owned(self) -> list[Job]:
        owned = self._neighbours().filter(owner_uid=self.job.uid)
        return list(owned.order_by("-created", "pk")[:MOST_OWNED])

    def claims(self, created: datetime, owners: Mapping[str, str]) -> bool:
        """Whether a pod with this job's label is this job's.

        The label holds only a name, which an earlier job may have had, and which Flyte passes on
        to the pods of child runs.
        """
        return created >= self.job.created and (
            owners.get(self.resource.kind, self.job.uid) == self.job.uid
        )

    @cached_property
    def may_list_pods(self) -> bool:
        return self.viewer.scope(PODS).lists(self.job.namespace_uid)

    @cached_property
    def failed_pods(self) -> list[FailedPod]:
        job = self.job
        # Each attempt of a RayJob has a cluster, and so a label, of its own.
        selectors = {one.pod_selector for one in (job, *self.owned)} - {""}
        if not (selectors and self.may_list_pods):
            return []
        labelled = Q(*(Q(selectors__contains=f" {one} ") for one in selectors), _connector=Q.OR)
        rows = FailedPod.objects.visible_to(self.viewer, history=True).filter(
            labelled, namespace_uid=job.namespace_uid, created__gte=job.created
        )
        if job.deleted:
            # A deletion can be noticed late, when the name has already passed on.
            namesakes = self._neighbours().filter(resource=job.resource, name=job.name)
            heir = namesakes.filter(created__gt=job.created).order_by("created").first()
            rows = rows.filter(created__lte=job.deleted)
            rows = rows.filter(created__lt=heir.created) if heir else rows
        latest = rows.order_by("-created", "name")[:MOST_FAILED_PODS]
        return [row for row in latest if self.claims(row.created, row.owners)]

    @cached_property
    def failures(self) -> list[Attempt]:
        """The latest first."""
        failures = [failure for pod in self.failed_pods for failure in pod.failures()]
        return sorted(failures, key=lambda failure: failure.at or self.job.created, reverse=True)

    def _neighbours(self) -> JobQuerySet:
        visible = Job.objects.visible_to(self.viewer, history=True, owned=True)
        return visible.filter(namespace_uid=self.job.namespace_uid, namespace=self.job.namespace)
