"""Settings for mail."""

from dataclasses import dataclass
from typing import Self

from tenants.env import Env


@dataclass(frozen=True)
class MailConfig:
    url: str

    @classmethod
    def from_env(cls, env: Env) -> Self:
        return cls(env.text("EMAIL_URL"))
