from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.ui import tables
from tenants.access.scope import Scope
from tenants.kube.resources import Resource

MOST_SPELLED = 6


@dataclass(frozen=True)
class Permission:
    namespace: str
    kinds: str
    name: str
    reason: str
    gist: str  # stands for a long list of `kinds`


def permissions(scopes: Sequence[Scope], job_resources: Collection[Resource]) -> list[Permission]:
    """One row for all the kinds that are granted in the same place for the same reason."""
    same_kind = Counter(scope.resource.kind for scope in scopes)
    kinds, jobs = defaultdict(list), set()
    for scope in scopes:
        resource = scope.resource
        label = resource.kind + (f" ({resource.group})" if same_kind[resource.kind] > 1 else "")
        if resource in job_resources:
            jobs.add(label)
        for permit in scope.permits:
            name = (
                "" if permit.name == permit.namespace and not resource.namespaced else permit.name
            )
            kinds[permit.namespace, name, permit.reason].append(label)
    return [
        Permission(namespace, ", ".join(sorted(labels)), name, reason, _gist(set(labels), jobs))
        for (namespace, name, reason), labels in sorted(kinds.items())
    ]


def _gist(kinds: set[str], jobs: set[str]) -> str:
    if len(kinds) <= MOST_SPELLED or not (shared := len(kinds & jobs)):
        return ""
    gist = "Every kind of job" if jobs <= kinds else f"{shared} of {len(jobs)} kinds of job"
    return f"{gist}, and {len(kinds) - shared} more" if kinds - jobs else gist


class PermissionTable(tables.Table):
    keyed_by = ("namespace", "name", "kinds")
    namespace = tables.Column(css="nowrap")
    kinds = tables.Column(verbose_name="You can read", css="kinds", labelled=False, orderable=False)
    name = tables.Column(verbose_name="Only objects named", visible=False)
    reason = tables.Column(verbose_name="The API server’s reason", labelled=False, orderable=False)

    def render_namespace(self, record: Permission) -> str:
        return record.namespace or "Whole cluster"

    value_namespace = render_namespace

    def render_kinds(self, record: Permission) -> str | SafeString:
        markup = '<details><summary>{}</summary><span class="sub">{}</span></details>'
        kinds = format_html(markup, record.gist, record.kinds) if record.gist else record.kinds
        if not record.name:
            return kinds
        return format_html('{}<span class="sub">only {}</span>', kinds, record.name)

    def render_reason(self, record: Permission) -> SafeString:
        reason = record.reason or "Allowed, with no reason given."
        return format_html('<span class="muted small wrap">{}</span>', reason)
