"""Settings for reading Prometheus."""

from dataclasses import dataclass
from typing import Self

from tenants.env import Env


@dataclass(frozen=True)
class MeasuredConfig:
    url: str

    @classmethod
    def from_env(cls, env: Env) -> Self:
        return cls(env.url("PROMETHEUS_URL"))
