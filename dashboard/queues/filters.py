"""The filters that the queue pages share with their API routes."""

from collections.abc import Mapping
from typing import Self

from dashboard.queues.models import ClusterQueue, LocalQueue, Workload
from dashboard.queues.workloads import Stage
from dashboard.ui.filters import Choice, FilterSet, Search
from tenants.viewer import ViewerRequest


class SharedChoice(Choice):
    """Narrows queues and Workloads at once, so a value that either has is good for both."""

    def __init__(self, field_name: str, *, among: tuple[str, str], label: str) -> None:
        super().__init__(field_name, label=label)
        self.among = among

    def known(self) -> Mapping[str, str]:
        viewer, (of_queue, of_workload) = self.parent.request.viewer, self.among
        queues = LocalQueue.objects.visible_to(viewer).values_list(of_queue, flat=True)
        workloads = Workload.objects.visible_to(viewer).values_list(of_workload, flat=True)
        return {value: value for value in queues.union(workloads) if value}


class LocalQueueFilter(FilterSet):
    q = Search("name", "namespace", "cluster_queue", label="Search queues and workloads")
    namespace = SharedChoice("namespace", among=("namespace", "namespace"), label="Namespace")
    queue = SharedChoice("name", among=("name", "queue"), label="Queue")

    @classmethod
    def of(cls, request: ViewerRequest) -> Self:
        rows = LocalQueue.objects.visible_to(request.viewer).order_by("namespace", "name")
        return cls(request.GET, rows, request=request)


class WorkloadFilter(FilterSet):
    q = Search("title", "name", "namespace", "queue")
    namespace = SharedChoice("namespace", among=("namespace", "namespace"), label="Namespace")
    queue = SharedChoice("queue", among=("name", "queue"), label="Queue")

    @classmethod
    def of(cls, request: ViewerRequest, *stages: Stage) -> Self:
        rows = Workload.objects.visible_to(request.viewer).filter(stage__in=stages)
        return cls(request.GET, rows, request=request)


class ClusterQueueFilter(FilterSet):
    q = Search("name", "cohort", label="Search cluster queues")
    cohort = Choice(label="Cohort")

    @classmethod
    def of(cls, request: ViewerRequest) -> Self:
        rows = ClusterQueue.objects.visible_to(request.viewer).order_by("name")
        return cls(request.GET, rows, request=request)
