"""A job with its owner, the jobs that it owns, and its pods."""

from collections.abc import Mapping
from datetime import datetime

from django.db.models import Q
from django.utils import timezone
from django.utils.functional import cached_property

from dashboard.jobs.attempts import Counted, attempts_of
from dashboard.jobs.failures.causes import Story, stories
from dashboard.jobs.failures.models import MOST_FAILED_PODS, FailedPod
from dashboard.jobs.models import Job, JobAncestor, JobQuerySet
from dashboard.jobs.pods import Pod
from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.kinds import KINDS
from dashboard.kinds.endings import INTERRUPTIONS
from dashboard.kinds.pod import KIND as POD_KIND
from dashboard.kinds.pod_status import ContainerRun
from dashboard.kinds.summary import State
from tenants.access.cluster_viewer import ClusterViewer
from tenants.kube.resources import PODS, Resource
from tenants.sync.rows import CachedQuerySet

MOST_OWNED = 20
MOST_DELETED_PODS = 250


class Family:
    """All from the cache, and only what the viewer may see."""

    def __init__(self, viewer: ClusterViewer, job: Job) -> None:
        self.viewer, self.job, self.kind = viewer, job, KINDS[job.kind]
        self.is_workflow = self.kind.workflow
        self.is_pod_row = self.kind is POD_KIND
        # No label names the job on its pods, so only the cache tells which they are.
        self.unlabelled = not self.kind.pod_labels
        # An install's own kind may label only some, and a RayService can have two clusters.
        self.label_misses_pods = self.unlabelled or self.kind.service or not self.kind.built_in

    @property
    def resource(self) -> Resource:
        return next(one for one in JOB_RESOURCES if one.key == self.job.resource)

    @property
    def deletes_failed_pods(self) -> bool:
        """Whether the job's controller, or its wrapper's, deletes the pods of a failed attempt."""
        wrapper = self.owner or self.job
        failed = wrapper.last_state == State.FAILED or wrapper.retries
        label = KINDS[wrapper.kind].deletes_failed_pods
        return bool(failed and label) and wrapper.pod_selector.startswith(label)

    @property
    def has_had_pods(self) -> bool:
        return bool(self.job.started or self.job.finished or self.job.retries or self.failures)

    @property
    def was_interrupted(self) -> bool:
        return self.job.ended_by in INTERRUPTIONS

    @cached_property
    def owner(self) -> Job | None:
        return self._neighbours().filter(uid=self.job.owner_uid).first()

    @cached_property
    def owned(self) -> list[Job]:
        owned = self._neighbours().filter(owner_uid=self.job.uid)
        return list(owned.order_by("-created", "pk")[:MOST_OWNED])

    def claims(self, created: datetime, owners: Mapping[str, str]) -> bool:
        """Whether a pod with this job's label is this job's.

        The label holds only a name. An earlier job may have had that name, and Flyte puts the
        parent's name on the pods of child runs.
        """
        own = owners.get(self.resource.kind, self.job.uid) == self.job.uid
        return created >= self.job.created and own and self._namesake_kinds.isdisjoint(owners)

    @cached_property
    def _namesake_kinds(self) -> set[str]:
        kinds = filter(self.kind.shares_label_with, KINDS.values())
        return {resource.kind for kind in kinds for resource in kind.resources}

    @cached_property
    def may_list_pods(self) -> bool:
        return self.viewer.scope(PODS).lists(self.job.namespace_uid)

    @cached_property
    def failed_pods(self) -> list[FailedPod]:
        if not self.may_list_pods:
            return []
        rows = FailedPod.visible_to(self.viewer, history=True).filter(self._of_tree)
        return list(rows.order_by("-created", "name")[:MOST_FAILED_PODS])

    @cached_property
    def cached_pods(self) -> list[Pod]:
        """The job's pods in the cache, newest first."""
        rows = Pod.visible_to(self.viewer).filter(self._of_tree)
        return list(rows.order_by("-created", "name"))

    @cached_property
    def deleted_pods(self) -> list[Pod]:
        """The culprit, and the newest of the others. Those that succeeded are left out first."""
        if not self.may_list_pods:
            return []
        gone = self.all_pods.exclude(deleted=None).alias(
            blamed=Q(name=self.cause.pod if self.cause else ""),
            succeeded=Q(outcome=State.SUCCEEDED.value),
        )
        return list(gone.order_by("-blamed", "succeeded", "-created", "name")[:MOST_DELETED_PODS])

    @cached_property
    def attempts(self) -> list[Counted]:
        return attempts_of(self.job.uid, timezone.now(), known=self.job.gpu_hours is not None)

    @cached_property
    def story(self) -> Story:
        return stories(self.viewer, [self.job])[self.job.uid]

    @property
    def all_pods(self) -> CachedQuerySet[Pod]:
        """The job's pods, including deleted ones."""
        return Pod.visible_to(self.viewer, history=True).filter(self._of_tree)

    @property
    def cause(self) -> ContainerRun | None:
        """What ended its last attempt. None while that lasts, or without the right to list pods."""
        return self.story.cause

    @cached_property
    def culprit_uid(self) -> str:
        """The UID of the pod that is the cause. Its replacement may have the same name."""
        if not self.cause:
            return ""
        over = [
            pod for pod in (*self.cached_pods, *self.deleted_pods) if pod.ending or pod.absences
        ]
        named = [pod for pod in (*over, *self.failed_pods) if pod.name == self.cause.pod]
        return max(named, key=lambda pod: pod.created).uid if named else ""

    @cached_property
    def blamed_failure(self) -> ContainerRun | None:
        """The stored container failure behind the cause."""
        container = self.cause.container if self.cause else ""
        its = (pod.failures() for pod in self.failed_pods if pod.uid == self.culprit_uid)
        return next((one for one in next(its, [])[::-1] if container in ("", one.container)), None)

    @cached_property
    def preemptors(self) -> dict[str, Job]:
        """The jobs that preempted this one, by UID. Most are hidden from the viewer."""
        uids = {attempt.row.preemptor for attempt in self.attempts} - {""}
        visible = Job.visible_to(self.viewer, history=True, owned=True)
        return visible.only("namespace", "kind", "name").in_bulk(uids) if uids else {}

    @cached_property
    def _of_tree(self) -> Q:
        """Pods of the job and of all that it owns."""
        children = JobAncestor.objects.filter(owner=self.job.uid).values_list("job", flat=True)
        return Q(job_uid__in=[self.job.uid, *children], namespace_uid=self.job.namespace_uid)

    @cached_property
    def failures(self) -> list[ContainerRun]:
        """The job's stored container failures, latest first."""
        failures = [failure for pod in self.failed_pods for failure in pod.failures()]
        return sorted(failures, key=lambda failure: failure.at or self.job.created, reverse=True)

    def _neighbours(self) -> JobQuerySet:
        visible = Job.visible_to(self.viewer, history=True, owned=True)
        return visible.filter(namespace_uid=self.job.namespace_uid, namespace=self.job.namespace)
