from dataclasses import dataclass
from typing import Self

from tenants.env import Env


@dataclass(frozen=True)
class OwnershipConfig:
    @classmethod
    def from_env(cls, env: Env) -> Self:
        return cls()
