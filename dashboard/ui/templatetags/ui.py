"""`{% load ui %}`: the formats and components, for templates."""

import re
from typing import Any

from django import template
from django.conf import settings
from django.utils.html import escape
from django.utils.safestring import SafeString

from dashboard.ui import components, formats
from dashboard.ui.clusters import address
from dashboard.ui.filter_bar import FilterBar
from dashboard.ui.filters import FilterSet

register = template.Library()

for function in (formats.number, formats.quantity, formats.duration):
    register.filter(function.__name__, function)
for component in (components.ago, components.elapsed, components.minute, components.breakable):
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


@register.filter
def with_code(text: str) -> SafeString:
    """Sets what is between backticks as code."""
    return SafeString(re.sub("`([^`]+)`", r"<code>\1</code>", escape(text)))


@register.simple_tag(takes_context=True)
def link(context: template.Context, route: str = "", /, *parts: object, **query: object) -> str:
    """As `{% url %}`, with a query, and within the page's cluster or the one given as `within`."""
    within: Any = query.pop("within", None) or context["request"].viewer
    return address(within, route, *parts, **query)


@register.simple_tag
def site_name() -> str:
    return f"{settings.CLUSTERS.name} · Porthole" if settings.CLUSTERS.name else "Porthole"
