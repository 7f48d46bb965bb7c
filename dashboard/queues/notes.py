"""Why a job waits, as one line of a table."""

from django.utils.safestring import SafeString

from dashboard.queues.reasons import Code
from dashboard.queues.waiting import Waiting
from dashboard.ui.components import html


def waiting_note(wait: Waiting) -> SafeString:
    label = html("<b>{}.</b> ", wait.label) if wait.code not in ("", Code.UNKNOWN) else ""
    return html(
        '<span class="sub note{}" title="{}">{}{}</span>',
        " failure" if wait.stuck else "",
        wait.advice,
        label,
        wait.message,
    )
