"""The clients' flags. Each filter is the API's parameter of the same name."""

from argparse import ArgumentParser, _ActionsContainer

from dashboard.ops.arguments import whole_number
from dashboard.ops.client import TOKEN, TOKEN_FILE, URL

ADDRESS = f"Porthole's address (default: {URL}, or that of the latest login)"
MOMENT = "a time, a date, yesterday or an age such as 7d"
# By the API's name: a short flag, what stands for the value, and the help.
REPEATABLE = {
    "cluster": ("", "NAME", "in this cluster"),
    "namespace": ("-n", "NAME", "in this namespace"),
    "team": ("", "NAME", "in this team's namespaces"),
    "kind": ("", "KIND", "such as pytorchjob, rayjob or notebook"),
    "state": ("", "STATE", "such as queued, running or failed"),
    "submitter": ("-u", "USER", "a name, or the beginning of one"),
    "queue": ("", "NAME", "in this LocalQueue"),
    "label": ("-l", "KEY[=VALUE]", "with this label; !KEY for without"),
    "group": ("", "NAME", "in this sweep, pipeline or other group of jobs"),
    "trouble": ("", "CODE", "such as crash-loop or idle"),
    "ended_by": ("", "ENDING", "such as out-of-memory, node-failure or preemption"),
    "gpu_type": ("", "TYPE", "on this type of GPU"),
    "node": ("", "NAME", "with a pod on this node"),
}


def add_jobs_options(parser: ArgumentParser) -> None:
    _add_filters(parser)
    _add_switch(parser, "--include-deleted", "history too")
    _add_switch(parser, "--idle", "that hold idle GPUs")
    _add_switch(parser, "--in-period", "give hours and cost only between --since and --until")
    _add_switch(parser, "--cannot-start", "until someone changes something")
    _add_switch(parser, "--may-never-start", "the same, by Kueue's last word alone")
    for flag, value, text in (
        ("--any-ended-by", "ENDING", "as --ended-by, of any attempt"),
        ("--failed-by", "NODE", "with an attempt that this node's failure ended"),
    ):
        parser.add_argument(flag, action="append", metavar=value, help=text)
    parser.add_argument("--sort", metavar="FIELD", help="such as name; -gpu_hours descends")
    _add_the_rest(parser)


def add_usage_options(parser: ArgumentParser) -> None:
    _add_filters(parser)
    parser.add_argument(
        "--exclude-deleted",
        dest="include_deleted",
        action="store_const",
        const="false",
        help="count only jobs that still exist",
    )
    parser.add_argument(
        "--by",
        metavar="KEY",
        help="submitter (default), cluster, team, namespace, queue, kind, gpu_type, ended_by, "
        "day, week, month or label:KEY",
    )
    parser.add_argument("--then-by", metavar="KEY", help="split each row by a second one of those")
    _add_switch(parser, "--compare", "add the period before; needs --since")
    _add_the_rest(parser)


def add_job_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name", metavar="NAME", help="or NAMESPACE/NAME, KIND/NAME, a UID or its page's URL"
    )
    for name in ("cluster", "namespace", "kind"):
        _add_filter(parser, name)
    parser.add_argument("-o", "--output", type=str.lower, choices=["text", "json"], default="text")
    _add_connection(parser)


def add_url(parser: ArgumentParser) -> None:
    parser.add_argument("url", nargs="?", metavar="URL", help=ADDRESS)


def add_ca_file(parser: _ActionsContainer) -> None:
    parser.add_argument("--ca-file", metavar="FILE", help="trust this CA for Porthole's address")


def add_teams_options(parser: ArgumentParser) -> None:
    parser.add_argument("q", nargs="*", metavar="WORD", help="search teams' names")
    parser.add_argument("--cluster", action="append", metavar="NAME", help="only its part")
    _add_the_rest(parser)


def join_sort(arguments: list[str]) -> list[str]:
    """argparse would take the value in `--sort -gpu_hours` for a flag."""
    joined: list[str] = []
    for word in arguments:
        if joined[-1:] == ["--sort"] and not word.startswith("--"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _add_switch(parser: _ActionsContainer, flag: str, text: str) -> None:
    parser.add_argument(flag, action="store_const", const="true", help=text)


def _add_filter(parser: _ActionsContainer, name: str) -> None:
    short, value, text = REPEATABLE[name]
    flags = filter(None, [short, f"--{name.replace('_', '-')}"])
    parser.add_argument(*flags, action="append", metavar=value, help=text)


def _add_filters(parser: ArgumentParser) -> None:
    filters = parser.add_argument_group("filters", "Repeat one, or use commas, for several values.")
    filters.add_argument("q", nargs="*", metavar="WORD", help="search names, submitters and more")
    for name in REPEATABLE:
        _add_filter(filters, name)
    _add_switch(filters, "--mine", "that you submitted")
    _add_switch(filters, "--earlier-namespace", "of a deleted namespace whose name is in use again")
    filters.add_argument("--since", metavar="TIME", help=MOMENT)
    filters.add_argument("--until", metavar="TIME", help="the same; a date includes that day")


def _add_the_rest(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--limit", type=whole_number(0, 10**9), metavar="N", help="the most rows (default: all)"
    )
    parser.add_argument(
        "-o", "--output", type=str.lower, choices=["table", "json", "csv"], default="table"
    )
    _add_connection(parser)


def _add_connection(parser: ArgumentParser) -> None:
    server = parser.add_argument_group("connection")
    server.add_argument("--url", help=ADDRESS)
    server.add_argument(
        "--token-file",
        metavar="FILE",
        help="holds an ID token, a ServiceAccount token or kubelogin's output; - is standard "
        f"input (default: {TOKEN_FILE}, or the token itself in {TOKEN}, or the login)",
    )
    add_ca_file(server)
