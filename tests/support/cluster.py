"""The demo's cluster and its admin client, with what only tests ask of them."""

import json
from dataclasses import dataclass
from pathlib import Path

import urllib3

from dashboard.demo import admin, cluster


@dataclass(frozen=True)
class OidcTrust:
    """The API server's --oidc-* flags. An empty prefix leaves its flag out."""

    issuer: str
    ca_file: Path
    client_id: str = "porthole"
    username_claim: str = "email"
    username_prefix: str = ""
    groups_claim: str = "groups"
    groups_prefix: str = ""

    def flags(self) -> list[str]:
        values = {
            "issuer-url": self.issuer,
            "ca-file": self.ca_file,
            "client-id": self.client_id,
            "username-claim": self.username_claim,
            "username-prefix": self.username_prefix,
            "groups-claim": self.groups_claim,
            "groups-prefix": self.groups_prefix,
        }
        return [f"--oidc-{name}={value}" for name, value in values.items() if value]


class Admin(admin.Admin):
    """`request`, `call`, `create` and `apply` take `as_user` and `as_groups`, to impersonate."""

    def create(self, obj, **options):
        """Creates an object with its status, which is always written as the admin."""
        path = self.path(obj["apiVersion"], obj["kind"], "", obj["metadata"].get("namespace", ""))
        return self._finish(obj, self.call("POST", path, admin._writable(obj), **options))

    def exists(self, api_version, kind, name, namespace=""):
        return self.request("GET", self.path(api_version, kind, name, namespace)).status == 200

    def patch(self, obj, changes):
        """A JSON merge patch. `obj` needs only its apiVersion, kind and metadata."""
        merge = "application/merge-patch+json"
        return self.call("PATCH", self._path_of(obj), changes, content_type=merge)

    def _headers(self, as_user=None, as_groups=(), **options):
        headers = urllib3.HTTPHeaderDict(super()._headers(**options))
        if as_user is not None:
            headers["Impersonate-User"] = as_user.encode().decode("latin-1")
        for group in as_groups:
            headers.add("Impersonate-Group", group.encode().decode("latin-1"))
        return headers


class LocalCluster(cluster.LocalCluster):
    """The API server trusts `certificates` for the `webhook` authorizer's URL."""

    def __init__(self, folder, *, oidc=None, audit=False, webhook=None, controllers=True, flags=()):
        super().__init__(folder, controllers=controllers)
        self.oidc, self.audit, self.webhook = oidc, audit, webhook
        self.flags = flags
        self.versions = {}  # what `Site` has discovered
        self.admin = Admin(self.url, self.ca_file, self.admin.token)
        self.audit_log = folder / "audit.jsonl"

    def audit_events(self):
        # The last line may be half written.
        return [json.loads(line) for line in self.audit_log.read_text().split("\n")[:-1]]

    def _apiserver_flags(self):
        flags = super()._apiserver_flags()
        if self.oidc:
            flags += self.oidc.flags()
        if self.audit:
            policy = {
                "apiVersion": "audit.k8s.io/v1",
                "kind": "Policy",
                "omitStages": ["RequestReceived"],
                "rules": [{"level": "None", "users": ["system:apiserver"]}, {"level": "Metadata"}],
            }
            flags += [
                f"--audit-policy-file={self._write('audit-policy.json', policy)}",
                f"--audit-log-path={self.audit_log}",
            ]
        if self.webhook:
            config = self._kubeconfig("webhook", self.webhook, {})
            flags += [
                "--authorization-mode=Webhook",  # the flag adds to the earlier one
                f"--authorization-webhook-config-file={config}",
                "--authorization-webhook-version=v1",
                "--authorization-webhook-cache-authorized-ttl=1ms",
                "--authorization-webhook-cache-unauthorized-ttl=1ms",
            ]
        return [*flags, *self.flags]
