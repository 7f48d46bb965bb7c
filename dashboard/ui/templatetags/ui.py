"""`{% load ui %}`: the formats and components, for templates."""

from django import template
from django.urls import reverse

from dashboard.ui import components, formats
from dashboard.ui.filter_bar import FilterBar
from dashboard.ui.filters import FilterSet

LOCAL_QUEUES = "localqueues.kueue.x-k8s.io"
SECTIONS = {
    "jobs": "Jobs",
    "usage": "Usage",
    "queues": "Queues",
    "namespaces": "Namespaces",
    "profiles": "Profiles",
    "findings": "Findings",
    "access": "My access",
}

register = template.Library()

for function in (formats.number, formats.quantity, formats.duration):
    register.filter(function.__name__, function)
for component in (components.ago, components.elapsed, components.minute):
    register.filter(component.__name__, component)
register.filter("bytes", formats.size)
register.filter("timestamp", components.time)

register.simple_tag(components.icon)
register.simple_tag(components.badge)
register.simple_tag(components.bar)
register.simple_tag(components.code)
register.simple_tag(components.not_checked)


@register.filter
def filter_bar(filters: FilterSet) -> FilterBar:
    return FilterBar(filters)


@register.filter
def or_unknown(value: object) -> object:
    return components.UNKNOWN if value in (None, "", formats.UNKNOWN) else value


@register.simple_tag(takes_context=True)
def nav_links(context: template.RequestContext) -> list[tuple[str, str, bool]]:
    """Label, address and whether it is current: a page belongs to the section its path is under."""
    request = context["request"]
    addresses = {
        label: reverse(name)
        for name, label in SECTIONS.items()
        if name != "queues" or request.viewer.installed(LOCAL_QUEUES)
    }
    current = max(filter(request.path.startswith, addresses.values()), key=len, default="")
    return [(label, address, address == current) for label, address in addresses.items()]
