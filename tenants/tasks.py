"""Background work on behalf of people: refreshes, renewals and the namespace sweep."""

import logging
import time
from collections.abc import Sequence
from math import ceil

from celery import shared_task
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from kombu.exceptions import OperationalError

from tenants import presence, refresh
from tenants.identity import Identity
from tenants.kube.errors import ClusterError, Unavailable
from tenants.limits import REFRESHES
from tenants.models import Namespace
from tenants.probing import probe
from tenants.redis import digest, key, redis
from tenants.signin import ended
from tenants.sync.registry import resources_of
from tenants.timers import (
    QUEUED_SECONDS,
    RENEW_WITHIN_SECONDS,
    RENEWAL_SECONDS,
    SWEEP_EVERY_SECONDS,
    SWEEP_PAUSE_SECONDS,
)
from tenants.viewer import Viewer

logger = logging.getLogger(__name__)

SWEEP_NAMESPACES_PER_TASK = 50


def request_refresh(identity: Identity, namespaces: Sequence[str] = ()) -> None:
    """Queue a refresh, unless this person has one under way."""
    REFRESHES.spend(identity)
    latest = refresh.outcome(identity)
    if latest and latest.state in ("queued", "running"):
        return
    refresh.report(identity, refresh.Outcome("queued"))
    try:
        refresh_jobs.delay(identity.username, identity.groups, namespaces)
    except OperationalError as error:
        raise Unavailable("Redis cannot be reached.") from error


@shared_task(expires=QUEUED_SECONDS)
def refresh_jobs(username: str, groups: Sequence[str], namespaces: Sequence[str]) -> None:
    identity = Identity(username, tuple(groups))
    refresh.report(identity, refresh.Outcome("running"))
    result = refresh.Outcome("failed", "The refresh stopped on an error in Porthole.")
    try:
        refresh.refresh(Viewer(identity), namespaces)
        result = refresh.Outcome("done")
    except ClusterError as error:
        result = refresh.Outcome("failed", str(error))
    finally:
        refresh.report(identity, result)


@shared_task
def renew_scopes() -> None:
    """Keep the reviews of open pages out of their requests."""
    if not redis().set(key("renewing"), 1, ex=ceil(RENEWAL_SECONDS), nx=True):
        return
    end = time.monotonic() + RENEWAL_SECONDS
    try:
        for identity, keys in presence.active().items():
            if time.monotonic() > end:
                break
            viewer = Viewer(identity, renew_within=RENEW_WITHIN_SECONDS)
            viewer.scopes([resource for resource in resources_of() if resource.key in keys])
            if settings.SWEEP_NAMESPACES:
                _start_sweep(identity)
    except Unavailable as error:
        logger.warning("Cannot renew access decisions: %s", error)
    finally:
        redis().delete(key("renewing"))


def _start_sweep(identity: Identity) -> None:
    if redis().set(_sweep_key(identity), 1, ex=ceil(SWEEP_EVERY_SECONDS), nx=True):
        sweep.delay(identity.username, identity.groups, "")


@shared_task(expires=SWEEP_EVERY_SECONDS)
def sweep(username: str, groups: Sequence[str], after: str) -> None:
    """Ask about the next few namespaces in name order, then queue the rest."""
    identity = Identity(username, tuple(groups))
    names = Namespace.objects.filter(name__gt=after).order_by("name").values_list("name", flat=True)
    # One sweep at a time, so that the pace holds however many people are signed in.
    turn = redis().lock(key("sweeping"), timeout=60, blocking=False)
    if not turn.acquire():
        sweep.apply_async((username, groups, after), countdown=5)
        return
    try:
        batch = list(names[:SWEEP_NAMESPACES_PER_TASK])
        for name in batch:
            probe(Viewer(identity), name, limited=False)
            time.sleep(SWEEP_PAUSE_SECONDS)
        redis().expire(_sweep_key(identity), ceil(SWEEP_EVERY_SECONDS))
        if len(batch) == SWEEP_NAMESPACES_PER_TASK:
            sweep.delay(username, groups, batch[-1])
    except Unavailable as error:
        logger.warning("The namespace sweep stopped: %s", error)
        redis().delete(_sweep_key(identity))
    finally:
        if turn.owned():
            turn.release()


def _sweep_key(identity: Identity) -> str:
    return key("swept", digest(identity.username, identity.groups))


@shared_task
def forget_sessions() -> None:
    SessionStore.clear_expired()
    ended.forget_old()
