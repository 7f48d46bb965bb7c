"""Small pieces of HTML. Built in Python, since a template per table cell is too slow."""

import re
from datetime import datetime
from functools import cache, lru_cache

from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from dashboard.ui import formats

UNKNOWN = SafeString('<span class="unknown">unknown</span>')
NOTHING = SafeString('<span class="nothing">–</span>')
TONE_ICONS = {"good": "check", "info": "info", "warning": "alert", "error": "cross", "neutral": ""}
# Job states and finding severities, each with a tone and an icon of its own.
LOOKS = {
    "queued": ("warning", "clock"),
    "running": ("info", "play"),
    "paused": ("neutral", "pause"),
    "succeeded": ("good", "check"),
    "failed": ("error", "cross"),
    "cancelled": ("neutral", "ban"),
    "unknown": ("neutral", "question"),
    "high": ("error", "cross"),
    "medium": ("warning", "alert"),
    "info": ("info", "info"),
}


@cache
def icon(name: str) -> SafeString:
    markup = '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>'
    return format_html(markup, static("icons.svg"), name)


@lru_cache(maxsize=256, typed=True)  # typed, since a SafeString label is not escaped
def badge(value: str, label: str = "") -> SafeString:
    """`value` is a job state, a severity, or one of the tones."""
    tone, symbol = (value, TONE_ICONS[value]) if value in TONE_ICONS else look(value)
    markup = '<span class="badge {}">{}{}</span>'
    return format_html(markup, tone, symbol and icon(symbol), label or value.capitalize())


def look(value: str) -> tuple[str, str]:
    return LOOKS.get(value, LOOKS["unknown"])


def link(address: str, label: object) -> SafeString:
    return format_html('<a href="{}">{}</a>', address, label)


def breakable(name: str) -> SafeString:
    """Lets a long name, such as a ServiceAccount's, wrap after a colon."""
    return SafeString(re.sub(r"(?<=:)(?=\w)", "<wbr>", escape(name)))


def ago(moment: datetime | None) -> SafeString:
    if not moment:
        return NOTHING
    markup = '<time datetime="{}" title="{}" data-tick="ago">{}</time>'
    age = formats.age(moment, timezone.now())
    return format_html(markup, moment.isoformat(), formats.timestamp(moment), age)


def elapsed(start: datetime | None, end: datetime | None = None) -> SafeString:
    """A duration. With no `end`, the browser keeps it counting."""
    if not start:
        return NOTHING
    text = formats.duration((end or timezone.now()) - start)
    if end:
        return format_html("{}", text)
    return format_html('<time datetime="{}" data-tick="elapsed">{}</time>', start.isoformat(), text)


def time(moment: datetime | None) -> SafeString:
    """A time to the second. The browser shows it in the reader's zone, and UTC on hover."""
    return _local(moment, "second", formats.timestamp(moment))


def minute(moment: datetime | None) -> SafeString:
    """As `time`, for a sentence: 31 Mar 2026, 14:05 UTC."""
    return _local(moment, "minute", formats.minute(moment))


def _local(moment: datetime | None, precision: str, text: str) -> SafeString:
    if not moment:
        return NOTHING
    markup = '<time datetime="{}" title="{}" data-local="{}">{}</time>'
    return format_html(markup, moment.isoformat(), formats.timestamp(moment), precision, text)


def not_checked(right: str) -> SafeString:
    markup = '<span class="not-checked">{} Not checked: needs the right to {}</span>'
    return format_html(markup, icon("lock"), right)


def code(text: str) -> SafeString:
    return format_html(
        '<div class="code"><pre tabindex="0"><code>{}</code></pre>'
        '<button type="button" class="button small needs-script" data-copy>Copy</button></div>',
        text,
    )


def bar(value: float | None, total: float | None, tone: str = "") -> SafeString:
    """Decoration only: give the figures in text beside it."""
    share = min(max(value / total, 0), 1) if value and total else 0
    markup = '<svg class="bar {}" aria-hidden="true"><rect width="{}%" height="100%"/></svg>'
    return format_html(markup, tone, f"{share * 100:.1f}")


def with_bar(text: str, share: float, tone: str = "") -> SafeString:
    return format_html('<span class="with-bar">{}{}</span>', text, bar(share, 1, tone))


def hours(value: float | None, estimated: bool = False) -> SafeString | str:
    text = UNKNOWN if value is None else formats.hours(value)
    return format_html('<span title="Estimated">≈{}</span>', text) if value and estimated else text


def at_least(text: str) -> SafeString:
    return format_html('<span title="At least: a part is unknown">≥{}</span>', text)


def money(value: float | None) -> SafeString | str:
    return UNKNOWN if value is None else formats.money(value)


def utilization(share: float | None, gpu_hours: float | None) -> SafeString | str:
    return not_measured(gpu_hours) if share is None else formats.percent(share)


def not_measured(gpu_hours: float | None) -> SafeString:
    """A dash if the job has held no GPU, and so had nothing to measure. Otherwise "unknown"."""
    return NOTHING if gpu_hours == 0 else UNKNOWN
