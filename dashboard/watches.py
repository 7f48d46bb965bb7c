"""Everything that Porthole watches, and what runs after a change is stored.

Followers start in this order, so that namespaces and nodes are listed before what refers to them.
"""

from datetime import datetime
from functools import partial

from django.conf import settings

from dashboard.accounting import changes as accounting
from dashboard.accounting.models import Claim
from dashboard.accounting.readers import read_claim
from dashboard.jobs.lock import LOCK_SOURCE
from dashboard.jobs.models import Job
from dashboard.jobs.pods import Pod
from dashboard.jobs.readers import read_job
from dashboard.kinds.kind import Kind
from dashboard.nodes import intervals as node_intervals
from dashboard.nodes.models import Node, ResourceSlice
from dashboard.nodes.readers import read_node
from dashboard.nodes.slices import read_slice
from dashboard.ownership import policy_reader
from dashboard.ownership.audit import pending
from dashboard.ownership.history import recording
from dashboard.ownership.models import Policy, Quota
from dashboard.ownership.readers import read_quota
from dashboard.ownership.resources import POLICIES, QUOTAS
from dashboard.queues import readers as kueue
from dashboard.queues.models import (
    ClusterQueue,
    Cohort,
    LocalQueue,
    PodGroup,
    ResourceFlavor,
    Workload,
)
from dashboard.queues.resources import (
    CLUSTER_QUEUES,
    COHORTS,
    FLAVORS,
    LOCAL_QUEUES,
    POD_GROUPS,
    WORKLOADS,
)
from dashboard.queues.volcano import read_pod_group
from dashboard.queues.workloads import read_workload
from tenants.clusters import Cluster
from tenants.kube.resources import (
    CLAIMS,
    CLUSTER_ROLE_BINDINGS,
    CLUSTER_ROLES,
    NAMESPACES,
    NODES,
    PODS,
    PROFILES,
    ROLE_BINDINGS,
    ROLES,
    SLICES,
)
from tenants.models import Binding, Namespace, Profile, Role
from tenants.readers import index_subjects, read_binding, read_namespace, read_profile, read_role
from tenants.sync.registry import ByCluster, Change, Source


def access_stored(cluster: Cluster, changes: list[Change], now: datetime) -> None:
    recording.record(cluster, changes, now)
    pending.note(cluster, changes)


def bindings_stored(cluster: Cluster, changes: list[Change], now: datetime) -> None:
    index_subjects(changes)
    access_stored(cluster, changes, now)


def quotas_stored(cluster: Cluster, changes: list[Change], now: datetime) -> None:
    pending.note(cluster, changes)
    accounting.quotas_stored(cluster, changes, now)


def nodes_stored(cluster: Cluster, changes: list[Change], now: datetime) -> None:
    node_intervals.record(cluster, changes, now)
    accounting.nodes_stored(cluster, changes, now)


def job_sources(kind: Kind) -> list[Source]:
    return [
        Source(
            resource,
            Job,
            ByCluster(partial(read_job, kind)),
            accounting.jobs_stored,
            None if kind.built_in else partial(accounting.jobs_relisted, kind),
            read_with=repr(settings.JOBS),
            constants={"kind": kind.key},
            optional=kind.optional,
            shared_lock=LOCK_SOURCE,
        )
        for resource in kind.resources
        if resource != PODS  # rows of the kind `pod` come from the pod watch
    ]


gpus = settings.JOBS.gpu_resources
counting_gpus = partial(Source, read_with=repr(gpus))

SOURCES = [
    Source(NAMESPACES, Namespace, read_namespace, access_stored),
    Source(CLUSTER_ROLES, Role, read_role, access_stored),
    Source(ROLES, Role, read_role, access_stored),
    Source(CLUSTER_ROLE_BINDINGS, Binding, read_binding, bindings_stored),
    Source(ROLE_BINDINGS, Binding, read_binding, bindings_stored),
    Source(PROFILES, Profile, read_profile, access_stored),
    *(source for kind in settings.JOBS.kinds.values() for source in job_sources(kind)),
    counting_gpus(
        WORKLOADS, Workload, partial(read_workload, gpu_resources=gpus), accounting.workloads_stored
    ),
    counting_gpus(LOCAL_QUEUES, LocalQueue, partial(kueue.read_local_queue, gpu_resources=gpus)),
    counting_gpus(
        CLUSTER_QUEUES, ClusterQueue, partial(kueue.read_cluster_queue, gpu_resources=gpus)
    ),
    counting_gpus(COHORTS, Cohort, partial(kueue.read_cohort, gpu_resources=gpus)),
    counting_gpus(NODES, Node, partial(read_node, gpu_resources=gpus), nodes_stored),
    Source(FLAVORS, ResourceFlavor, kueue.read_flavor),
    Source(POD_GROUPS, PodGroup, read_pod_group, optional=True),
    Source(SLICES, ResourceSlice, read_slice, accounting.slices_stored, optional=True),
    Source(CLAIMS, Claim, read_claim, accounting.claims_stored, optional=True),
    Source(
        PODS,
        Pod,
        ByCluster(accounting.read_pod),
        accounting.pods_stored,
        accounting.pods_relisted,
        read_with=repr((settings.JOBS, settings.MEASURED.idle_seconds)),
        optional=True,
    ),
    Source(QUOTAS, Quota, read_quota, quotas_stored),
    Source(
        POLICIES, Policy, policy_reader.read_policy, access_stored, read_with=policy_reader.VERSION
    ),
]
