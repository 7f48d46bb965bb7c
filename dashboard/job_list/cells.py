"""Table cells that a job's row and a folded row share."""

from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.jobs.submitters.attribution import Trust
from dashboard.ui.components import icon

TRUST_MARKS = {
    Trust.ADMISSION.value: ("shield", "Set at admission"),
    Trust.SELF_DECLARED.value: ("quote", "Self-declared"),
    Trust.AMBIGUOUS.value: ("question", "Ambiguous"),
    Trust.SERVICE_ACCOUNT.value: ("robot", "Service account"),
}


def trust_mark(trust: str, source: str = "") -> SafeString:
    symbol, meaning = TRUST_MARKS[trust]
    title = f"{meaning}, from {source}" if source else meaning
    markup = '<span class="trust" role="img" aria-label="{}" title="{}">{}</span>'
    return format_html(markup, meaning, title, icon(symbol))


def submitter_name(name: str) -> SafeString:
    """Of a ServiceAccount, only the last part shows: a narrow column would cut that off."""
    prefix, own = "", name
    if name.startswith("system:serviceaccount:"):
        own = name.rpartition(":")[2]
        prefix = format_html('<span class="sr-only">{}</span>', name.removesuffix(own))
    return format_html('<span title="{}">{}{}</span>', name, prefix, own)


def group_name(group: str) -> tuple[str, str]:
    """A group's name and kind: `CronJob/nightly` gives ("nightly", "CronJob")."""
    kind, _, name = group.partition("/")
    return (name, kind) if name else (group, "")
