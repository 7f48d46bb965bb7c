"""The clusters that this install serves, and the installs that serve others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from tenants.clusters import ClusterConfig
from tenants.env import PREFIX, Env

LONGEST_NAME = 120  # EKS and GKE give their kubeconfig contexts long names
_OTHER = re.compile(r"(?P<name>[^=,;\n]+)=\s*(?P<url>[^\s,;]+)[\s,;]*")
_EXAMPLE = "east=https://porthole.east.example.org, west=https://porthole.west.example.org"


class OtherCluster(NamedTuple):
    name: str
    url: str  # without a closing slash


@dataclass(frozen=True)
class ClustersConfig:
    name: str = ""  # of the only cluster, if there is just one
    others: tuple[OtherCluster, ...] = ()
    uid: str = ""
    listed: tuple[ClusterConfig, ...] = ()  # in the clusters file

    @classmethod
    def from_env(cls, env: Env, listed: tuple[ClusterConfig, ...] = ()) -> Self:
        name = env.text("CLUSTER_NAME")
        _check_name(env, "CLUSTER_NAME", name)
        if listed and name:
            problem = f"cannot be set beside {PREFIX}CLUSTERS_FILE. Give it there, as a context."
            env.refuse("CLUSTER_NAME", problem)
        name = listed[0].name if len(listed) == 1 else name
        own = {name, *(one.name for one in listed)}
        # Every install can be given the same list.
        own_url = env.text("URL").rstrip("/").casefold()
        others = [
            one for one in _others(env) if one.name not in own and one.url.casefold() != own_url
        ]
        return cls(name, tuple(others), env.text("CLUSTER_UID"), listed)

    @cached_property
    def served(self) -> tuple[ClusterConfig, ...]:
        return self.listed or (ClusterConfig(self.name, uid=self.uid),)


def file_stem(cluster_name: str, stem: str) -> str:
    """`stem` prefixed with the cluster's name, in characters safe in a header and on disk."""
    safe = "-".join(re.findall("[a-z0-9]+", cluster_name.lower()))
    return f"{safe}-{stem}" if safe else stem


def unknown_cluster(name: str, served: Sequence[str]) -> str:
    """The problem with a file that names a cluster which this install does not serve."""
    known = ", ".join(filter(None, served)) or "one, which has no name"
    return f"names the cluster {name!r}. This Porthole serves {known}."


def _check_name(env: Env, setting: str, name: str) -> None:
    if len(name) > LONGEST_NAME or not name.isprintable():
        env.refuse(setting, f"takes a name of one line and at most {LONGEST_NAME} characters.")


def _others(env: Env) -> list[OtherCluster]:
    rest, found = env.text("OTHER_CLUSTERS"), dict[str, OtherCluster]()
    while rest:
        if not (entry := _OTHER.match(rest)):
            env.refuse("OTHER_CLUSTERS", f"must look like {_EXAMPLE}, not {rest[:200]!r}.")
        name, rest = entry["name"].strip(), rest[entry.end() :]
        _check_name(env, "OTHER_CLUSTERS", name)
        url = Env({f"{PREFIX}OTHER_CLUSTERS": entry["url"]}).url("OTHER_CLUSTERS")
        parts = urlsplit(url)
        if parts.query or parts.fragment or parts.username:
            env.refuse("OTHER_CLUSTERS", f"must give {name!r} only a scheme, a host and a path.")
        if name in found:
            env.refuse("OTHER_CLUSTERS", f"names {name!r} twice.")
        found[name] = OtherCluster(name, url.rstrip("/"))
    return list(found.values())
