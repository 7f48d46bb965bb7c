"""Random pod lives, reported as awkwardly as watches can, against a sum made without Porthole."""

import random
from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass
from operator import add

import pytest
from pytest import approx

from dashboard.demo.scenario.manifests.objects import resource
from dashboard.jobs.models import Job, JobAncestor, Span
from dashboard.jobs.pods import Pod
from tenants.sync import store
from tenants.sync.registry import SOURCES
from tests.dashboard.accounting.world import GPU, deleted, disrupted, node, pod, source_for
from tests.dashboard.kinds.test_bad_input import AWKWARD, paths, replaced
from tests.dashboard.kinds.watching import at, job
from tests.support.served import first_cluster

END = 40
CHAINS = (
    ["argo"],
    ["appwrapper", "pytorchjob"],
    ["flyte", "rayjob", "raycluster"],
    ["trainjob", "jobset", "job"],
    [],  # a controller that Porthole does not follow
)


@dataclass
class Life:
    """In hours, on a node of its own. A pod may never get that node, end or be deleted."""

    name: str
    root: str
    owner: dict
    labels: dict
    gpus: int
    created: float
    scheduled: float | None
    ended: float | None
    gone: float | None
    resized: float | None = None  # from 1 CPU and 2 GiB to 4 and 8
    drained: bool = False  # it is evicted, whether or not it has ended by then
    silent: float | None = None  # its node stops answering
    back: float | None = None  # and is heard of again, with the pod still running
    counts_until: float = END  # it vanished in a gap that began then

    def at(self, hours):
        scheduled, ended, gone, resized = (
            time if time is not None and time <= hours else None
            for time in (self.scheduled, self.ended, self.gone, self.resized)
        )
        limits = {
            GPU: str(self.gpus),
            "cpu": "4" if resized else "1",
            "memory": "8Gi" if resized else "2Gi",
        }
        state = pod(
            *(self.name, self.owner, self.created, scheduled, ended),
            limits=limits,
            labels=self.labels,
            node=self.name,
        )
        return (disrupted if self.drained else deleted)(state, gone) if gone else state

    @property
    def held(self):
        if not self.scheduled or self.scheduled > self.counts_until:
            return 0, 0
        lost = None if self.back else self.silent
        return self.scheduled, min(filter(None, (self.ended, self.gone, lost, self.counts_until)))

    @property
    def cpu_hours(self):
        start, end = self.held
        return end - start + 3 * max(0, end - (self.resized or END))


def invent(dice):
    jobs, lives = [], []
    for number, chain in enumerate(CHAINS):
        root, owner = f"tree{number}", None
        for kind in chain:
            owner = job(kind, "running", 0, 0, name=root, gpus=5, owner=owner)
            jobs.append(owner)
        owner = owner or resource("example.org/v1", "Experiment", "team", root)
        for index in range(dice.randint(1, 6)):
            quarters = sorted(dice.sample(range(1, END * 4 - 4), 6))
            created, scheduled, first, second, ended, gone = (each / 4 for each in quarters)
            scheduled = dice.choice([scheduled, scheduled, scheduled, None])
            ended = scheduled and dice.choice([ended, ended, None])  # else preempted or running
            by_label = chain == ["argo"] and dice.random() < 0.5
            life = Life(
                *(f"{root}-{index}", root, None if by_label else owner),
                {"workflows.argoproj.io/workflow": root} if by_label else {},
                *(dice.choice([1, 2, 8]), created, scheduled, ended),
                dice.choice([gone, gone, None]),
                drained=dice.random() < 0.4,
            )
            match dice.randrange(5) if scheduled else None:
                case 0:
                    life.resized = first
                case 1:
                    life.silent, life.ended = first, None
                case 2:
                    life.silent, life.back = first, second
            lives.append(life)
    return jobs, lives


class Player:
    """Each watch is in order, but the watches are not ordered with each other."""

    def __init__(self, world, dice, jobs, lives):
        self.world, self.dice, self.jobs, self.lives = world, dice, jobs, lives
        self.decided = {}

    def play(self):
        world, dice = self.world, self.dice
        world.see(0, *(node(life.name) for life in self.lives))
        events = sorted(
            (time, life.name, life)
            for life in self.lives
            for time in (
                life.created,
                life.scheduled,
                life.ended,
                life.gone,
                life.resized,
                life.silent,
                life.back,
            )
            if time
        )
        late, gap = [(dice.uniform(0, 0.9), one) for one in self.jobs], self._quiet_time()
        for time, _, life in events:
            if gap and gap[0] < time < gap[1]:
                if life.gone == time:
                    self._vanish(life, gap[0])
                continue
            if gap and time > gap[1]:
                world.relist(gap[1], gap[0], *self.jobs, *self._listed(gap[1]))
                gap = None
            self._tell(life, time)
            # A job turns up within an hour of its pod's deletion.
            for entry in [entry for entry in late if dice.random() < entry[0] or life.gone == time]:
                late.remove(entry)
                world.see(time, entry[1])
            match dice.randrange(12):
                case 0:
                    world.see(time, *self.jobs, *self._listed(time))
                case 1:
                    self._restore(time)
                case 2 | 3:
                    world.wait_until(time)
            self._check_decided()
        if gap:
            world.relist(gap[1], gap[0], *self.jobs, *self._listed(gap[1]))
        world.see(END, *self.jobs, *self._listed(END))
        world.wait_until(END)
        self._check_decided()

    def _quiet_time(self):
        """For a gap: no list could tell when a pod was resized, or a node was silent."""
        start = self.dice.randrange(4, END * 4 - 40) / 4 + 0.125
        times = [t for life in self.lives for t in (life.resized, life.silent, life.back) if t]
        end = min([start + 8, *(time - 0.125 for time in times if time > start)])
        return (start, end) if end > start else None

    def _vanish(self, life, since):
        life.counts_until = since
        if life.created > since:
            self.lives.remove(life)

    def _tell(self, life, time):
        if time in (life.silent, life.back):
            ready = "Unknown" if time == life.silent else "True"
            self.world.see(time, node(life.name, time, ready=ready))
        else:
            self.world.see(time, life.at(time), gone=life.gone == time)

    def _listed(self, time):
        return [
            life.at(time) for life in self.lives if life.created <= time < (life.gone or END + 1)
        ]

    def _restore(self, time):
        """etcd goes back, and its controllers and kubelets then catch up."""
        backup = self.dice.uniform(0, time)
        back = [life for life in self.lives if life.created <= backup < (life.gone or END)]
        self.world.see(time, *self.jobs, *(life.at(backup) for life in back))
        for life in back:
            self.world.see(time, life.at(time), gone=(life.gone or END) <= time)

    def _check_decided(self):
        facts = ("scheduled", "ended", "ending", "absences", "resizes", "gpus", "cpus", "memory")
        for uid, *figures in Pod.unscoped.exclude(ended=None).values_list("uid", *facts):
            assert self.decided.setdefault(uid, figures) == figures


FURTHER = [pytest.param(n, id=f"further {n}", marks=pytest.mark.slow) for n in range(4, 12)]


@pytest.mark.parametrize("seed", [*range(4), *FURTHER])
def test_hours_equal_an_independent_sum_and_an_ended_pods_never_change(world, seed):
    dice = random.Random(seed)
    jobs, lives = invent(dice)
    Player(world, dice, jobs, lives).play()

    hours, busy, holding = defaultdict(lambda: [0, 0, 0]), defaultdict(set), defaultdict(int)
    for life in lives:
        start, end = life.held
        own = (end - start) * life.gpus, life.cpu_hours, 2 * life.cpu_hours
        hours[life.root] = [*map(add, hours[life.root], own)]
        busy[life.root] |= set(range(int(start * 8), int(end * 8)))
        holding[life.root] += life.gpus * (end == END)
    outermost = Job.unscoped.exclude(uid__in=JobAncestor.objects.values("job"))
    assert {row.name for row in outermost} >= hours.keys()
    assert len(outermost) <= len(CHAINS)
    for uid in Job.unscoped.values_list("uid", flat=True):
        row = world.row(uid)
        if row.name not in hours:
            continue  # all its pods came and went in the gap
        seen = [
            sum(
                ((one.end or at(END).timestamp()) - one.start) * getattr(one, amount) / 3600
                for one in spans
            )
            for spans in [Span.objects.filter(job=uid, estimated=False)]
            for amount in ("gpus", "cpus", "memory")
        ]
        assert (seen, row.gpus_held) == (approx(hours[row.name]), holding[row.name])
        if not row.estimated:
            assert (row.run_seconds or 0) == approx(len(busy[row.name]) * 450)
        # Only the gap is estimated, at most at the engine's request.
        assert row.estimated_gpu_seconds <= 2 * 5 * 8 * 3600


def test_thousands_of_pods_leave_a_small_row_with_the_same_totals(world):
    run = world.see(0, job("argo", "running", 0, 0))
    pods = [deleted(pod(f"p{n}", run, n / 4, n / 4, n / 4 + 0.125), 600) for n in range(1000)]
    seen = [store.observe(first_cluster(), SOURCES["pods"], one, gone=True) for one in pods]
    for one in seen:
        one.namespace_uid = "home"
    store.save(first_cluster(), SOURCES["pods"], seen, now=at(600))
    world.wait_until(601)
    world.see(601, pod("last", run, 601, gpus=0))
    row = world.row(run)
    assert (row.gpu_hours, row.run_seconds) == (approx(1000), approx(125 * 3600))
    assert len(str(row.record)) < 40_000


def test_a_pod_with_any_awkward_value_is_stored_and_accounted_for(world, caplog):
    run = job("job", "running", 0, 0)
    spec = {"resourceClaims": [{"name": "a"}], "overhead": {"cpu": "1"}, "nodeSelector": {"a": "b"}}
    whole = deleted(pod("p", run, 0, 1, 2, code=137, labels={"app": "x"}, spec=spec), 3)
    source, seen = source_for(whole), []
    for number, path in enumerate(paths(whole)):
        for index, value in enumerate(AWKWARD):
            damaged = deepcopy(replaced(whole, path, value))
            damaged["metadata"]["uid"] = f"{number}-{index}"
            seen.append(store.observe(first_cluster(), source, damaged))
            seen[-1].namespace_uid = "home"
    store.save(first_cluster(), source, seen, now=at(3))
    world.see(3, run)
    world.wait_until(4)
    assert all(one.readable for one in seen) and not caplog.records
    assert Job.unscoped.get(uid=run["metadata"]["uid"]).gpu_seconds > 0
