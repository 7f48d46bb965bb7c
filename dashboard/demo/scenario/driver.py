"""Stands in for the controllers, and for the people: jobs arrive, wait, run, end and go."""

import json
import logging
import random
import threading
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import urllib3

from dashboard.demo.admin import Admin, ApiError
from dashboard.demo.cluster import LocalCluster
from dashboard.demo.scenario import catalog, teams
from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.featured import FAILED_WITHOUT_PODS, short_of_gpus
from dashboard.demo.scenario.footprint import Footprint, footprint, queue_entry
from dashboard.demo.scenario.kubelet import Kubelet
from dashboard.demo.scenario.manifests.objects import now as current_time
from dashboard.demo.scenario.placement import place
from dashboard.demo.scenario.projects import project_labels
from dashboard.demo.scenario.queues import (
    DEFAULT_QUEUE,
    LANGUAGE_GPUS,
    QueueEntry,
    node_objects,
    queue_objects,
)
from dashboard.demo.scenario.runs import Run
from dashboard.demo.scenario.seeding import seeded_at
from dashboard.demo.scenario.standalone import standalone_objects
from dashboard.demo.scenario.world import World
from tenants.raw import Json

logger = logging.getLogger(__name__)

TICK_SECONDS = 2
ARRIVAL_GAP = timedelta(seconds=12)
MOST_JOBS = 30
POD_LINGER = timedelta(seconds=6)  # how long a failed AppWrapper's pods outlive it
JOB_LINGER = timedelta(minutes=3)
WRAPPED = ("PyTorchJob", "Pod")
MEMBERSHIP_GAP = timedelta(minutes=4)
GUEST = ("dara-workspace", "jo.rotating@example.org")
# The vision team's queue is left alone, so that its figures can be read at leisure.
RECIPES = tuple(each for each in catalog.RECIPES if each.namespace != teams.VISION_TRAINING)


def drive(cluster: LocalCluster, stop: threading.Event) -> None:
    """Call it once Porthole has seen the seeded pods, since it deletes some of them."""
    with Kubelet() as kubelet:
        driver = Driver(cluster.admin, kubelet)
        while not stop.is_set():
            try:
                driver.tick(current_time())
            except (ApiError, urllib3.exceptions.HTTPError) as error:
                if not stop.is_set():
                    logger.warning("The demo's jobs stand still for a moment: %s", error)
            stop.wait(TICK_SECONDS)


class _Mirror:
    """Keeps a set of objects in the cluster, and writes only what has changed."""

    def __init__(self, admin: Admin, existing: list[Json]) -> None:
        self.admin = admin
        self.written = {self._key(obj): obj for obj in existing}
        self.uids: dict[str, str] = {}  # the API server's UID for each planned one

    def show(self, objects: list[Json]) -> None:
        """An owner must come before what refers to it."""
        wanted = {self._key(obj): obj for obj in objects}
        for key, obj in wanted.items():
            if self.written.get(key) != obj:
                stored = self.admin.apply(self._with_real_uids(obj))
                self.uids[obj["metadata"]["uid"]] = stored["metadata"]["uid"]
                self.written[key] = obj
        for key in self.written.keys() - wanted.keys():
            self.admin.delete(self.written[key])
            del self.written[key]

    def _with_real_uids(self, obj: Json) -> Json:
        text = json.dumps(obj)
        for planned, real in self.uids.items():
            text = text.replace(planned, real)
        return dict(json.loads(text))

    @staticmethod
    def _key(obj: Json) -> tuple[str, str, str]:
        return obj["kind"], obj["metadata"].get("namespace", ""), obj["metadata"]["name"]


@dataclass
class _Live:
    run: Run
    mirror: _Mirror
    pods: set[str] = field(default_factory=set)


class Driver:
    def __init__(self, admin: Admin, kubelet: Kubelet) -> None:
        self.admin, self.kubelet = admin, kubelet
        self.chance = random.Random("driver")
        self.live: list[_Live] = []
        world = World(seeded_at(admin))
        self.seeded, self.standing_entries = world.seeded, world.entries()
        self.standing_runs = world.featured
        self.queues = _Mirror(admin, queue_objects(self.standing_entries, self.seeded))
        self.guest = _Mirror(admin, [])
        self.next_arrival = self.next_membership_change = self.seeded
        for node in node_objects(self.seeded, kubelet.port):
            admin.set_status(node, node["status"])
        for pod in standalone_objects(self.seeded):
            if pod["kind"] == "Pod":
                meta, [container] = pod["metadata"], pod["spec"]["containers"]
                log = f"{meta['creationTimestamp']} INFO started {' '.join(container['command'])}\n"
                kubelet.write(meta["namespace"], meta["name"], container["name"], log)
        for run, made in world.footprints():
            if run.job.name == FAILED_WITHOUT_PODS:
                _Mirror(admin, [obj for obj in made.objects if obj["kind"] in WRAPPED]).show([])
            else:
                self._write_logs(run, made)

    def tick(self, now: datetime) -> None:
        if now >= self.next_arrival and len(self.live) < MOST_JOBS:
            self.next_arrival = now + ARRIVAL_GAP * self.chance.uniform(0.4, 1.6)
            self._submit(now)
        if now >= self.next_membership_change:
            self.next_membership_change = now + MEMBERSHIP_GAP
            self.guest.show([] if self.guest.written else build.contributor(*GUEST))
        for live in list(self.live):
            self._admit(live.run, now)
            self._advance(live, now)
        self.queues.show(queue_objects(self._entries(now), self.seeded))

    def _submit(self, now: datetime) -> None:
        run = catalog.draw(self.chance, now, RECIPES)
        run.started, run.duration = None, timedelta(seconds=self.chance.randint(45, 180))
        run.job.labels |= project_labels(run.job)
        manifest = run.manifest(run.at(now))
        run.job = replace(run.job, uid=self.admin.apply(manifest)["metadata"]["uid"])
        self.live.append(_Live(run, _Mirror(self.admin, [])))

    def _admit(self, run: Run, now: datetime) -> None:
        if run.started or now - run.created < timedelta(seconds=5):
            return
        held = sum(
            each.amounts[build.GPU]
            for each in self._entries(now)
            if (each.namespace, each.queue, each.state)
            == (teams.LANGUAGE_TRAINING, DEFAULT_QUEUE, "admitted")
        )
        missing = held + run.job.pods * run.job.gpus - LANGUAGE_GPUS
        if run.job.queue and missing > 0:
            run.waits_because = short_of_gpus(missing)
        elif place(run, [*self.standing_runs, *(live.run for live in self.live)], now):
            run.started = now

    def _advance(self, live: _Live, now: datetime) -> None:
        run = live.run
        job = run.at(now)
        over_for = now - job.finished if job.finished else timedelta()
        if over_for > JOB_LINGER:
            live.mirror.show([])
            for pod in live.pods:
                self.kubelet.forget(job.namespace, pod)
            self.live.remove(live)
            return
        torn_down = job.kind == "appwrapper" and job.state == "failed" and over_for > POD_LINGER
        made = footprint(run, job, now, with_pods=not torn_down)
        self._write_logs(run, made)
        live.pods.update(log.pod for log in made.logs)
        live.mirror.show([run.manifest(job), *made.objects])

    def _entries(self, now: datetime) -> list[QueueEntry]:
        moving = [queue_entry(live.run, live.run.at(now)) for live in self.live]
        return [*self.standing_entries, *filter(None, moving)]

    def _write_logs(self, run: Run, made: Footprint) -> None:
        for log in made.logs:
            namespace = run.job.namespace
            self.kubelet.write(namespace, log.pod, log.container, log.text, previous=log.previous)
