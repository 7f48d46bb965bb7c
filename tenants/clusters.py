"""The clusters that this install serves. No cluster is the default: every caller names one."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, cast

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from tenants import database, raw
from tenants.kube.breaker import Breaker
from tenants.kube.client import Client, connect
from tenants.kube.deadline import Deadline
from tenants.kube.errors import ClusterError, Unavailable
from tenants.kube.resources import NAMESPACES
from tenants.kube.turns import Turns

if TYPE_CHECKING:
    from django.conf import _DjangoConfLazyObject

FIRST = 1  # the id of the cluster that an install without a clusters file serves
MOST_CLUSTERS = 20


@dataclass(frozen=True, eq=False)
class ClusterConfig:
    """One entry of the clusters file or, without that file, what the environment says."""

    name: str = ""
    context: str = ""  # what people's own kubeconfigs call it
    kubeconfig: str = ""  # if empty, KUBECONFIG or the pod's ServiceAccount
    uid: str = ""  # kube-system's UID, to accept in place of the recorded one
    line: int = 0  # in the clusters file; 0 without one
    typed: Mapping[str, str] = field(default_factory=dict)  # the entry's own variables
    overrides: Mapping[str, Any] = field(default_factory=dict)  # the Django settings that they give

    @property
    def unchecked_client(self) -> Client:
        """A client that may lead to any cluster. A forked child gets connections of its own."""
        try:
            return _client(self.kubeconfig or os.environ.get("KUBECONFIG", ""), os.getpid())
        except ImproperlyConfigured as error:
            problem = str(error).removeprefix("KUBECONFIG ")
            raise ImproperlyConfigured(self.about_kubeconfig(problem)) from error

    def about_kubeconfig(self, problem: str) -> str:
        """A message for an admin, which says where the kubeconfig is named."""
        if not self.line:
            return f"KUBECONFIG {problem}"
        subject = f"PORTHOLE_CLUSTERS_FILE: the kubeconfig of {self.name}"
        return f"{subject} {problem} See line {self.line}."

    def read_uid(self, deadline: Deadline) -> str:
        """The UID of kube-system, which lasts as long as its cluster."""
        path = NAMESPACES.path("v1", name="kube-system")
        return raw.text(self.unchecked_client.get(path, deadline), "metadata", "uid")


@cache
def _client(kubeconfig: str, _process: int) -> Client:
    return connect(kubeconfig)


class _Settings:
    def __init__(self, overrides: Mapping[str, Any]) -> None:
        vars(self).update(overrides)

    def __getattr__(self, name: str) -> Any:
        return getattr(settings, name)


class Cluster:
    """A process has one of these for each cluster."""

    def __init__(self, id: int, config: ClusterConfig) -> None:
        self.id, self.config, self.name = id, config, config.name
        # Django's settings, as they are for this cluster.
        self.settings = cast("_DjangoConfLazyObject", _Settings(config.overrides))
        self.turns, self.breaker = Turns(), Breaker()
        # A breaker of its own, since access reviews work without the right to review tokens.
        self.token_breaker = Breaker()
        self._checked_host = ""

    def __repr__(self) -> str:
        return f"<Cluster {self.id} {self.name}>"

    @property
    def host(self) -> str:
        return self.config.unchecked_client.host

    @property
    def kubectl(self) -> str:
        """How a copied command starts, so that it cannot run against another cluster."""
        context = self.config.context or self.name
        return f"kubectl --context={shlex.quote(context)}" if context else "kubectl"

    def named(self, sentence: str) -> str:
        """Says which cluster a sentence is about, where there are several."""
        return f"{self.name}: {sentence}" if several_clusters() else sentence

    def key(self, text: str) -> str:
        """Makes a stored key unique among clusters. The first cluster's keys have no prefix."""
        return text if self.id == FIRST else f"{self.id}/{text}"

    def connect(self, deadline: Deadline) -> Client:
        """The client, once it is known to lead to this cluster. The check may use the database."""
        client = self.config.unchecked_client
        if client.host != self._checked_host:
            try:
                self.check(deadline)
            except Unavailable:
                raise
            except ClusterError as error:
                raise Unavailable("Porthole's own account may not read namespaces.") from error
        database.release()
        return client

    def check(self, deadline: Deadline) -> None:
        from tenants.enrolment import recognize  # importing enrolment needs the models

        database.release()
        recognized = recognize(self, self.config.read_uid(deadline))
        database.release()  # the threads of reviews are kept, and no request's end does this
        if not recognized:
            self._checked_host = ""
            raise Unavailable("Porthole's kubeconfig leads to another cluster than it should.")
        self._checked_host = self.host


def clusters() -> list[Cluster]:
    """The served clusters, in the order of the file."""
    return list(_served(settings.CLUSTERS).values())


def cluster_with(id: int) -> Cluster:
    """The cluster of a row's `cluster_id`."""
    return _served(settings.CLUSTERS)[id]


def is_served(id: int) -> bool:
    return id in _served(settings.CLUSTERS)


def several_clusters() -> bool:
    return len(settings.CLUSTERS.listed) > 1


@lru_cache(maxsize=1)
def _served(config: Any) -> dict[int, Cluster]:
    if not config.listed:
        return {FIRST: Cluster(FIRST, config.served[0])}
    from tenants.enrolment import enrol

    ids = enrol(config.listed, {})
    return {id: Cluster(id, one) for id, one in zip(ids, config.listed, strict=True)}
