"""The `porthole` command. Each sub-command is imported only when it is chosen."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from dashboard.ops.arguments import (
    add_address,
    add_bind,
    add_metrics_port,
    port_number,
    whole_number,
)
from dashboard.ops.client import options as client
from dashboard.ops.processes import CommandError

DEMO_MODULES = ("aiosmtpd", "oidc_provider_mock", "rattler", "trustme")


def main(arguments: Sequence[str] | None = None) -> int:
    words = client.join_sort(list(sys.argv[1:] if arguments is None else arguments))
    options = vars(build_parser().parse_args(words))
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    try:
        return resolve_name(options.pop("function"))(**options) or 0
    except (CommandError, ImproperlyConfigured, TimeoutError) as error:
        print("porthole:", *str(error).split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="porthole",
        description="A read-only, multi-tenant dashboard for shared Kubernetes ML clusters.",
        epilog="Settings are environment variables, such as KUBECONFIG and PORTHOLE_OIDC_ISSUER.",
    )
    parser.add_argument(
        "--version", action="version", version=f"porthole {version('porthole-dashboard')}"
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, function: str, summary: str) -> ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(function=function)
        return sub

    demo = command("demo", "dashboard.ops.cli:run_demo", "try Porthole on a local sample cluster")
    add_address(demo)
    demo.add_argument(
        "--sign-in-port",
        type=port_number,
        metavar="N",
        help="the port of the sign-in page (default: any free one). In a container, use "
        "--bind 0.0.0.0 and publish both ports under the same numbers on the host's 127.0.0.1",
    )
    demo.add_argument(
        "--kubeconfig",
        type=Path,
        metavar="FILE",
        help="preview an existing cluster as any user; nothing is written to it",
    )
    demo.add_argument(
        "--one-cluster", action="store_true", help="leave out the second sample cluster"
    )

    up = command("up", "dashboard.ops.commands.up:up", "run every role against your cluster")
    add_address(up)
    add_metrics_port(up)

    web = command("web", "dashboard.ops.commands.web:web", "serve the pages and the API")
    add_address(web)
    add_metrics_port(web)
    web.add_argument(
        "--processes", type=whole_number(1, 64), default=2, metavar="N", help="default: 2"
    )

    worker = command("worker", "dashboard.ops.commands.roles:worker", "keep the cache current")
    worker.add_argument(
        "--only", choices=["followers", "tasks"], help="run only the watches, or all the rest"
    )
    worker.add_argument(
        "--cluster",
        dest="names",
        action="append",
        default=[],
        metavar="NAME",
        help="follow only this one of the clusters file's; repeat for more",
    )
    add_bind(worker)
    add_metrics_port(worker)

    command("beat", "dashboard.ops.commands.roles:beat", "schedule periodic tasks; run exactly one")
    migrate = command(
        "migrate", "dashboard.ops.commands.roles:migrate", "create or update the database"
    )
    migrate.add_argument(
        "--from",
        dest="source",
        type=Path,
        metavar="FILE",
        help="then copy this SQLite database, which may be in use, into an empty PostgreSQL one",
    )

    doctor = command(
        "doctor", "dashboard.ops.doctor.command:doctor", "find what is wrong, and the fix"
    )
    doctor.add_argument(
        "--as",
        dest="username",
        metavar="USER",
        help="also compare what Porthole shows this person with what the cluster lets them list",
    )
    doctor.add_argument(
        "--group",
        dest="groups",
        action="append",
        default=[],
        metavar="GROUP",
        help="one of that person's groups, with its prefix; repeat for more",
    )

    login = command("login", "dashboard.ops.client.login:login", "sign this terminal in")
    client.add_url(login)
    client.add_ca_file(login)
    client.add_url(command("logout", "dashboard.ops.client.login:logout", "sign this terminal out"))
    job = command("job", "dashboard.ops.client.report:job", "say why one job waits or died")
    client.add_job_options(job)
    jobs = command("jobs", "dashboard.ops.client.commands:jobs", "list jobs")
    client.add_jobs_options(jobs)
    usage = command("usage", "dashboard.ops.client.commands:usage", "sum GPU-hours and cost")
    client.add_usage_options(usage)
    teams = command(
        "teams", "dashboard.ops.client.commands:teams", "show what is left of each team's budget"
    )
    client.add_teams_options(teams)
    return parser


def run_demo(**options: Any) -> None:
    if sys.platform != "linux":
        raise CommandError(
            "The demo needs Linux. Elsewhere, use docker-compose.yml's demo profile."
        )
    if not all(map(find_spec, DEMO_MODULES)):
        raise CommandError("The demo needs the demo extra. In a checkout: pip install '.[demo]'")
    from dashboard.demo.command import demo

    demo(**options)
