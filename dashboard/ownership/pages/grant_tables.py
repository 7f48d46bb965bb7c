"""Tables with a row for each subject and way in."""

from django.utils.functional import cached_property
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from dashboard.ownership.abilities import ABILITIES, Reach
from dashboard.ownership.audit.coverage import needing
from dashboard.ownership.pages.tables import DatedTable, PlacedTable, everyone, unchecked, whole
from dashboard.ownership.resources import POLICIES
from dashboard.ownership.who_can import Grant
from dashboard.ui.components import NOTHING, badge, icon
from dashboard.ui.tables import Column
from tenants.access.scope import Scope


class AbilityColumn(Column):
    def __init__(self, ability: str) -> None:
        super().__init__(ABILITIES[ability].label, orderable=False, css="ability")
        self.ability = ability

    def render(self, record: Grant) -> SafeString:
        if record.hidden:
            return unchecked(needing(record.hidden))
        if not record.binding:
            return NOTHING  # a policy has no role
        reach = record.reaches and record.reaches[self.ability]
        if not reach:
            return SafeString('<span class="unknown">No</span>')
        word = "Yes" if reach.complete else "Some"
        if ABILITIES[self.ability].dangerous:
            answer = badge("warning", word)
        else:
            answer = format_html('<span class="yes">{} {}</span>', icon("check"), word)
        if reach.complete:
            return answer
        markup = '<details><summary>{}</summary><span class="sub">{}</span></details>'
        return format_html(markup, answer, _all_but(reach) or _extent(reach))

    def text(self, record: Grant) -> str:
        if record.hidden:
            return f"Not checked: {needing(record.hidden)}"
        reach = record.reaches and record.reaches[self.ability]
        return "No" if not reach else "Yes" if reach.complete else f"Some: {_extent(reach)}"


def _all_but(reach: Reach) -> str:
    """The kinds that are left out, where that is the shorter list."""
    whole = {resource.kind for resource in reach.whole}
    # Two API groups have a kind AppWrapper.
    left_out = sorted({one.key if one.kind in whole else one.kind for one in reach.left_out})
    is_shorter = 0 < len(left_out) < len(whole)
    return f"All but {', '.join(left_out)}" if is_shorter and not reach.named else ""


def _extent(reach: Reach) -> str:
    kinds = [resource.kind for resource in reach.whole]
    kinds += [f"{resource.kind} by name" for resource in reach.named]
    return ", ".join(dict.fromkeys(kinds))


class GrantTable(PlacedTable, DatedTable):
    appended = ("read_logs", "enter_pods")

    subject = Column(css="wrap subject", order_by="subject__sort_key")
    kind = Column(accessor="subject__kind", visible=False)
    namespace = Column(css="nowrap")
    binding = Column(css="wrap binding")
    role = Column(css="wrap role")
    read_jobs = AbilityColumn("read_jobs")
    read_logs = AbilityColumn("read_logs")
    submit_jobs = AbilityColumn("submit_jobs")
    enter_pods = AbilityColumn("enter_pods")
    read_secrets = AbilityColumn("read_secrets")
    change_access = AbilityColumn("change_access")
    through = Column(visible=False)
    policies = Column("Istio policies", visible=False, orderable=False)

    def unreadable(self, records: list[Grant]) -> list[str]:
        known = any(one.binding and not one.hidden for one in records)
        return list(ABILITIES) if any(one.hidden for one in records) and not known else []

    def key(self, record: Grant) -> str:
        way_in = record.binding or record.policy_names
        way_in += f"/{record.since}" if record.since else ""
        return f"{record.subject}/{record.namespace}/{way_in}/{record.group or record.pattern}"

    def render_subject(self, record: Grant) -> SafeString:
        if record.admits_everyone:
            return everyone()
        return self.subject_cell(*record.subject)

    def value_subject(self, record: Grant) -> str:
        return record.subject.name

    def value_policies(self, record: Grant) -> str:
        scope, uid = self._policy_scope, record.namespace_uid
        unread = scope is not None and record.namespace and not scope.lists(uid)
        return record.policy_names or (f"Not checked: {needing(POLICIES)}" if unread else "")

    @cached_property
    def _policy_scope(self) -> Scope | None:
        viewer = self.request.viewer
        return viewer.scope(POLICIES) if viewer.installed(POLICIES.key) else None

    def render_binding(self, record: Grant) -> str:
        return self.binding_cell(record)

    def binding_cell(self, record: Grant, *, kind: str = "", with_group: bool = False) -> str:
        if record.binding:
            notes = [f"{kind} {'and an Istio policy' * bool(record.policies)}".strip()]
        else:
            notes = [f"Istio policy for {record.pattern}" if record.pattern else "Istio policy"]
        if with_group and record.group:
            group = self.subject_link("Group", record.group)
            notes.append(format_html("through {}, last seen {}", group, _day(record)))
        subs = format_html_join("", '<span class="sub">{}</span>', ([n] for n in notes if n))
        return format_html("{}{}", whole(record.binding or record.policy_names), subs)

    def render_role(self, record: Grant) -> SafeString:
        if not record.binding:
            what = "Sends requests" if record.admits_everyone else "Opens notebooks"
            if record.hidden:
                return format_html('{}<span class="sub">RBAC rights not checked</span>', what)
            return format_html(
                "{} {}", what, badge("warning", "Istio only") if record.istio_only else ""
            )
        kind, _, name = record.role.partition(" ")
        missing = record.reaches is None and not record.hidden
        note = badge("warning", "Does not exist") if missing else ""
        return format_html('{} {}<span class="sub">{}</span>', whole(name), note, kind)


class GroupGrantTable(GrantTable):
    """What people reach through a group, or through a pattern in an Istio policy."""

    group = Column(css="wrap group")
    membership_seen = Column("Membership last seen", visible=False)

    def render_group(self, record: Grant) -> SafeString:
        if not record.group:
            return NOTHING
        group = self.subject_link("Group", record.group)
        return format_html('{}<span class="sub">last seen {}</span>', group, _day(record))


class LocalGrantTable(GrantTable):
    namespace = Column("Granted in", visible=False)

    class Meta:
        sequence = ("subject", "kind", "namespace", "...")

    def render_binding(self, record: Grant) -> str:
        return self.binding_cell(record, kind="RoleBinding" if record.namespace else "Cluster-wide")


class HeldTable(GrantTable):
    subject = Column(visible=False)

    class Meta:
        sequence = ("subject", "kind", "...")


def _day(grant: Grant) -> SafeString:
    markup = '<span class="nowrap" title="{0} UTC">{1}</span>'
    return format_html(
        markup, f"{grant.membership_seen:%Y-%m-%d %H:%M}", f"{grant.membership_seen:%Y-%m-%d}"
    )
