"""The small row that the pod watch keeps for a pod. Of its spec it has amounts and images."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import models
from django.db.models import Q

from dashboard.kinds.endings import SAME_MOMENT, VANISHED, EndedBy, Ending
from dashboard.kinds.shares import Share
from dashboard.kinds.units import to_time
from tenants.redis import digest
from tenants.sync.rows import Cached

UNFINISHED = Q(ended=None)


class PodReading(NamedTuple):
    """Times are seconds since 1970."""

    identity: dict[str, Any]  # the fields that say whose pod it is, even after its end
    facts: dict[str, Any]  # the other fields
    wanted_type: str  # the GPU type in its node selector
    failures: Sequence[Any]  # of pod_status.ContainerRun
    ending: Ending | None  # once it has finished, or is being deleted
    finished: bool
    last_exit: float | None  # its end, if its containers prove it
    last_sign: float | None  # the latest time at which its status shows that it was there
    alive: tuple[float, float] | None  # a time through which one of its containers ran
    running_since: float | None


class Pod(Cached):
    """One pod's allocation: what it held, from when to when, and how it ended.

    The end and its cause are decided once. The row lasts as long as its job's, so that a UID counts
    once. A pod that is no job's and wants no GPU has a row without a name, until it ends.
    """

    keeps_history = True
    HOLDING = UNFINISHED & ~Q(node="")

    owner_uid = models.TextField(default="")  # from an ownerReference to a kind of job
    owner_kind = models.TextField(default="")
    selectors = models.TextField(default="")  # its job labels as `label=value`, between spaces
    controller = models.JSONField(null=True, db_column="holder")  # only if it wants GPUs
    node = models.TextField(default="")
    devices = models.JSONField(default=dict)  # resource name -> count
    shares = models.JSONField(null=True)  # of kinds.shares.Share, as lists
    claims = models.JSONField(default=list)  # names of ResourceClaims
    cpus = models.FloatField(null=True)
    memory = models.FloatField(null=True)
    images = models.JSONField(null=True)  # [image, the start of its digest], the main one first
    resizes = models.JSONField(default=list, db_default=[])  # [until, CPUs, memory], oldest first
    first_seen = models.DateTimeField(null=True)
    waiting_since = models.DateTimeField(null=True)  # for a node
    scheduled = models.DateTimeField(null=True)
    leaving = models.DateTimeField(null=True)  # its deletionTimestamp
    ended = models.DateTimeField(null=True)
    ending = models.JSONField(null=True)  # an Ending, as a list; from when it is told to stop
    outcome = models.TextField(default="")  # a state; empty unless it ended by itself
    exit_handler = models.BooleanField(default=False, db_default=False)  # it only cleans up
    trouble = models.TextField(default="")
    trouble_since = models.FloatField(null=True)
    trouble_until = models.FloatField(null=True)
    failure_mark = models.TextField(default="")  # changes with each new failure
    # Times that do not count, as while its node did not answer: [from, to or null, an EndedBy].
    absences = models.JSONField(default=list, db_default=[])
    heard = models.FloatField(null=True)  # the last time that a container was known to run

    # From its job, its node and its claims.
    job_uid = models.TextField(default="")  # the innermost job that it belongs to
    gpus = models.FloatField(null=True, default=0)
    gpu_type = models.TextField(default="")
    spot = models.BooleanField(default=False, db_default=False)
    replicas = models.IntegerField(null=True)  # how many pods may share one GPU of its node
    hardware = models.JSONField(null=True)  # its node's kinds.hardware.Hardware, as a list
    claimed = models.FloatField(null=True)  # GPUs through its claims

    # So that SQL can add up a job's unfinished pods: see `accounting.unfinished`.
    likeness = models.TextField(default="", db_default="")
    born = models.FloatField(null=True)
    since = models.FloatField(null=True)

    # Not stored here: what was read since the row was loaded.
    failures: Sequence[Any] = ()
    just_ended = False
    end_unproved = False  # no exit dates its end, so it held for as long as it was watched

    class Meta:
        indexes = [
            models.Index(name="pods_by_job", fields=["job_uid", "created"]),
            models.Index(
                name="unfinished_pods",
                fields=[
                    *("job_uid", "likeness", "born", "since"),
                    *("trouble_since", "trouble_until", "ended"),
                ],
                condition=UNFINISHED,
            ),
            models.Index(name="jobless_pods", fields=["deleted"], condition=Q(job_uid="")),
            models.Index(name="pods_by_node", fields=["node", "ended"]),
            models.Index(name="pods_by_end", fields=["ended"]),
            models.Index(name="pods_by_namespace", fields=["namespace_uid", "deleted"]),
            models.Index(
                name="live_pods", fields=["job_uid", "deleted"], condition=Q(deleted=None)
            ),
        ]

    @property
    def placed(self) -> float:
        """When the pod got its node, or else was created."""
        return (self.scheduled or self.created).timestamp()

    @property
    def parts(self) -> list[Share]:
        return [Share(*stored) for stored in self.shares or ()]

    @property
    def how_it_ended(self) -> Ending | None:
        return Ending(*self.ending) if self.ending else None

    def absorb(self, reading: PodReading, now: datetime) -> None:
        super().absorb(reading.identity, now)
        # Release 0.2.0 kept no ending, so its ends are decided anew.
        if self.ended and self.ending and not self._runs_again(reading):
            return
        facts, seen_before = dict(reading.facts), self.first_seen is not None
        # A restart erases a container's first start, and each delete request moves the deadline.
        facts["scheduled"] = self.scheduled or facts["scheduled"]
        if facts["leaving"]:
            facts["leaving"] = max(facts["leaving"], self.leaving or facts["leaving"])
        else:  # a restore of etcd can take back a deletion, and a pod's place
            self.ending, facts["node"] = None, facts["node"] or self.node
        if self.node and self.shares and facts["devices"] == self.devices:
            facts["shares"] = self.shares  # an annotation can be edited, and then changes nothing
        facts["waiting_since"] = facts["waiting_since"] or self.waiting_since
        if facts["leaving"] and (seen_before or _is_deletion(reading.ending)):
            facts["outcome"] = self.outcome  # deletion makes its containers exit
        if facts["trouble"] and not facts["trouble_since"]:
            placed = facts["scheduled"] or facts["waiting_since"] or self.created
            facts["trouble_since"] = placed.timestamp()
        self._note_resize(facts, reading.finished, now)
        super().absorb(facts, now)
        self.first_seen = self.first_seen or now
        self.gpu_type = self.gpu_type or reading.wanted_type
        self._note_life(reading.alive)
        self._note_ending(reading.ending)
        if reading.failures:
            self.failures = (*self.failures, reading.failures)
            self.failure_mark = digest(reading.failures)
        if reading.finished:
            end = reading.last_exit or reading.last_sign or self.created.timestamp()
            self._end(to_time(end), unproved=seen_before and not reading.last_exit)

    def mark_deleted(self, now: datetime, last_seen: datetime) -> None:
        super().mark_deleted(now, last_seen)
        if self.ended:
            return
        watched = last_seen == now
        if not self.ending:
            by, reason = (EndedBy.DELETION, "") if watched else (EndedBy.UNKNOWN, VANISHED)
            self.ending = list(Ending(by.value, last_seen.timestamp(), reason))
        first_sight = self.first_seen == now
        end = min(self.leaving or last_seen, now)
        self._end(end if watched else max(end, last_seen), unproved=watched and not first_sight)

    def _end(self, end: datetime, *, unproved: bool) -> None:
        end = max(end, self.scheduled or end)
        if self.ended:  # release 0.2.0 ended it, perhaps at the time that it was last seen
            self.ended = max(end, self.ended) if unproved else end
        else:
            self.ended, self.end_unproved = end, unproved
        self.just_ended = True

    def _note_ending(self, new: Ending | None) -> None:
        """The first sight of a deletion tells its time best, but a status can be late."""
        known = self.how_it_ended
        if new and known and _is_deletion(known) and not _is_deletion(new):
            known = None if new.at <= known.at else known
        if new and (not known or new.at < known.at - SAME_MOMENT):
            self.ending = list(new)

    def _note_resize(self, facts: dict[str, Any], finished: bool, now: datetime) -> None:
        if self.scheduled and finished:
            facts["cpus"], facts["memory"] = self.cpus, self.memory
        elif self.scheduled and (facts["cpus"], facts["memory"]) != (self.cpus, self.memory):
            self.resizes = [*self.resizes, [now.timestamp(), self.cpus, self.memory]]

    def _note_life(self, alive: tuple[float, float] | None) -> None:
        """A container that ran through its node's silence gets that time back."""
        if alive:
            self.absences = [one for one in self.absences if not alive[0] < one[0] < alive[1]]
            self.heard = max(self.heard or 0, alive[1])

    def _runs_again(self, reading: PodReading) -> bool:
        """After a restore of etcd, a kubelet starts pods anew that had long ended."""
        assert self.ended
        end, since = self.ended.timestamp(), reading.running_since
        if reading.finished or not since or since <= end + SAME_MOMENT:
            return False
        earlier = [[start, until or end, by] for start, until, by in self.absences]
        self.absences = [*earlier, [end, since, self.ending[0] if self.ending else ""]]
        self.ended = self.ending = self.leaving = None
        self.outcome = ""
        return True


def _is_deletion(ending: Ending | None) -> bool:
    return ending is not None and ending.by == EndedBy.DELETION
