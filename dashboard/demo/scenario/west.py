"""The demo's second cluster: spot nodes that the language team rents. It stands still."""

import random
from datetime import datetime

from dashboard.demo.crds import CRDS, KUEUE
from dashboard.demo.scenario import failures
from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.desk import Desk, started, waiting
from dashboard.demo.scenario.featured import short_of_gpus
from dashboard.demo.scenario.footprint import Footprint, footprint, queue_entry
from dashboard.demo.scenario.manifests import pod_changes
from dashboard.demo.scenario.manifests.objects import with_other_uids
from dashboard.demo.scenario.people import ADA, CHEN, DARA
from dashboard.demo.scenario.projects import project_labels
from dashboard.demo.scenario.queues import A100, DEFAULT_QUEUE, MODEL_LABEL, share
from dashboard.demo.scenario.runs import Run
from dashboard.demo.scenario.teams import FOUNDED, LANGUAGE_TRAINING, team_objects
from dashboard.kinds import multikueue
from tenants.raw import Json

FIRST_NAME, NAME = "east", "west"
WEST_CRDS = tuple(crd for crd in CRDS if crd.group == KUEUE[0])
NODES = tuple(f"spot-{number:02}" for number in range(1, 5))
QUOTA = 24
DISPATCHED, RECLAIMED = "pretrain-1b-on-spot", "ablate-dropout"
# The same name as the first cluster's, for another queue.
CLUSTER_QUEUE = "language-queue"
DISPATCH_QUEUE = "multikueue"


class West:
    def __init__(self, seeded: datetime) -> None:
        self.seeded, self.old = seeded, seeded - FOUNDED
        job = Desk(seeded, LANGUAGE_TRAINING).job
        shutdown = "Pod was terminated in response to imminent node shutdown."
        self.dispatched = started(
            job("job", DISPATCHED, ADA, 190, pods=2, gpus=8, queue=DISPATCH_QUEUE), nodes=NODES[:2]
        )
        self.runs = [
            self.dispatched,
            started(job("job", "distill-350m", CHEN, 75, gpus=4), nodes=NODES[2:3]),
            waiting(job("job", "ablate-depth", DARA, 25, gpus=8), short_of_gpus(4)),
            started(
                job("job", RECLAIMED, DARA, 420, gpus=2),
                95,
                "failed",
                failure=failures.STOPPED,
                change_pod=lambda pod, _: pod_changes.fail(pod, "Terminated", shutdown, 143),
                nodes=NODES[3:],
            ),
        ]
        dice = random.Random(NAME)
        for day in range(2, 29, 3):
            person, gpus = dice.choice((ADA, CHEN, DARA)), dice.choice((2, 4))
            past = job("job", f"ablation-{day:02}", person, day * 24 * 60, gpus=gpus)
            self.runs.append(started(past, dice.randint(90, 400), nodes=(dice.choice(NODES),)))
        for run in self.runs:
            run.job.labels |= project_labels(run.job)

    def footprints(self) -> list[tuple[Run, Footprint]]:
        now = self.seeded
        return [(run, footprint(run, run.at(now), now, with_pods=True)) for run in self.runs]

    def objects(self, kubelet_port: int) -> list[Json]:
        labels = {MODEL_LABEL: "a100", "nvidia.com/gpu.product": A100}
        labels["cloud.google.com/gke-spot"] = "true"
        objects = [
            *filter(_is_shared, team_objects(self.seeded)),
            *(
                build.node(name, labels=labels, kubelet_port=kubelet_port, created=self.old)
                for name in NODES
            ),
            build.resource_flavor(created=self.old),
            *self._queues(CLUSTER_QUEUE, (DEFAULT_QUEUE, DISPATCH_QUEUE), self.runs),
        ]
        for run, made in self.footprints():
            job = run.manifest(run.at(self.seeded))
            if run is self.dispatched:
                workload = made.objects[0]
                workload["status"]["admission"]["clusterQueue"] = CLUSTER_QUEUE
                for one in (job, workload):
                    one["metadata"]["labels"][multikueue.ORIGIN] = "multikueue"
                name = workload["metadata"]["name"]
                job["metadata"]["annotations"] = {multikueue.PREBUILT_WORKLOAD: name}
            objects += [job, *made.objects]
        return [with_other_uids(one, NAME) for one in objects]

    def in_the_manager(self) -> list[Json]:
        """What the first cluster holds of the job that MultiKueue sent here."""
        run, now = self.dispatched, self.seeded
        job = run.manifest(run.at(now))
        job["spec"]["managedBy"] = multikueue.CONTROLLER
        [workload] = footprint(run, run.at(now), now, with_pods=False).objects
        workload["status"]["admission"]["clusterQueue"] = DISPATCH_QUEUE
        workload["status"]["clusterName"] = NAME
        return [job, workload, *self._queues(DISPATCH_QUEUE, (DISPATCH_QUEUE,), [run])]

    def _queues(self, name: str, local: tuple[str, ...], runs: list[Run]) -> list[Json]:
        entries = [asked for run in runs if (asked := queue_entry(run, run.at(self.seeded)))]

        def status(*queues: str) -> Json:
            own = [one for one in entries if one.queue in queues]
            held = [one.amounts for one in own if one.state == "admitted"]
            return {
                "used": {key: sum(one[key] for one in held) for key in share(0)},
                "admitted": len(held),
                "pending": sum(one.state == "pending" for one in own),
                "created": self.old,
            }

        return [
            build.cluster_queue(name, quota=share(QUOTA), **status(*local)),
            *(
                build.local_queue(LANGUAGE_TRAINING, one, cluster_queue=name, **status(one))
                for one in local
            ),
        ]


def _is_shared(obj: Json) -> bool:
    """One team's namespace, with the same people in it. Kubeflow is not installed."""
    name, namespace = obj["metadata"]["name"], obj["metadata"].get("namespace")
    if obj["kind"] in ("ClusterRole", "ClusterRoleBinding"):
        return bool(name.startswith(("ml-", "platform-")))
    return (namespace or name) == LANGUAGE_TRAINING
