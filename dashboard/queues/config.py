"""Settings for the slack queue."""

import re
from dataclasses import dataclass
from typing import Self

from tenants.env import Env

NAME = r"[a-z0-9](?:[-.a-z0-9]{0,251}[a-z0-9])?"
ACCOUNT = re.compile(rf"(?:system:serviceaccount:)?({NAME})[/:]({NAME})")


@dataclass(frozen=True)
class ServiceAccount:
    namespace: str
    name: str

    @property
    def username(self) -> str:
        return f"system:serviceaccount:{self.namespace}:{self.name}"

    @property
    def groups(self) -> tuple[str, ...]:
        """Those that its token gives it. A review adds none by itself."""
        accounts = "system:serviceaccounts"
        return (accounts, f"{accounts}:{self.namespace}", "system:authenticated")


@dataclass(frozen=True)
class QueuesConfig:
    slack_queue: str
    operator: ServiceAccount | None

    @classmethod
    def from_env(cls, env: Env) -> Self:
        queue = env.text("SLACK_QUEUE", "slack-cluster-queue")
        if not re.fullmatch(NAME, queue):
            env.refuse("SLACK_QUEUE", f"must be the name of one ClusterQueue, not {queue!r}.")
        account = env.text("OPERATOR_SERVICE_ACCOUNT")
        parts = ACCOUNT.fullmatch(account)
        if account and not parts:
            env.refuse("OPERATOR_SERVICE_ACCOUNT", f"must be NAMESPACE/NAME, not {account!r}.")
        return cls(queue, ServiceAccount(*parts.groups()) if parts else None)
