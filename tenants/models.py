"""The cached objects that say who may see what."""

from django.db import models

from tenants import enrolment  # noqa: F401 (Django looks for models here)
from tenants.rows import InCluster
from tenants.sync import state  # noqa: F401 (Django looks for models here)
from tenants.sync.rows import WithMetadata


class Namespace(WithMetadata):
    """A Namespace's `namespace_uid` is its own UID, since rights to it are granted inside it."""

    terminating = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["name"])]


class Profile(WithMetadata):
    owner_kind = models.TextField(default="")
    owner = models.TextField(default="")
    quota = models.JSONField(default=dict)  # resource -> quantity as written

    class Meta:
        indexes = [models.Index(fields=["name"])]


class Role(WithMetadata):
    """A Role or, with no namespace, a ClusterRole. Aggregated rules are already filled in."""

    rules = models.JSONField(default=list)

    class Meta:
        indexes = [models.Index(fields=["name", "namespace_uid"])]


class Binding(WithMetadata):
    """A RoleBinding or, with no namespace, a ClusterRoleBinding."""

    role_kind = models.TextField(default="")
    role_name = models.TextField(default="")
    subjects = models.JSONField(default=list)  # of {kind, name, namespace}

    class Meta:
        indexes = [models.Index(fields=["namespace_uid"])]


class Subject(InCluster):
    """An index of bindings by whom they name."""

    binding = models.ForeignKey(Binding, models.CASCADE, related_name="named")
    kind = models.CharField(max_length=16)
    name = models.TextField()
    since = models.DateTimeField(null=True)  # named from then at the latest; null in old rows

    class Meta:
        indexes = [models.Index(fields=["kind", "name"])]


class NamedNamespace(InCluster):
    """A namespace to review for a person although no binding points there. It grants nothing."""

    username = models.TextField()
    namespace = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["username", "namespace", "cluster_id"], name="named_once"
            )
        ]
