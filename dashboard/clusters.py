"""The name of this cluster, and the installs that serve others."""

from dataclasses import dataclass
from typing import Self

from tenants.env import Env


@dataclass(frozen=True)
class ClustersConfig:
    name: str

    @classmethod
    def from_env(cls, env: Env) -> Self:
        return cls(env.text("CLUSTER_NAME"))
