from dataclasses import dataclass
from typing import Self

from tenants.env import Env


@dataclass(frozen=True)
class QueuesConfig:
    @classmethod
    def from_env(cls, env: Env) -> Self:
        return cls()
