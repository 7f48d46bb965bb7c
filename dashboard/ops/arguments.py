"""Arguments that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable

from dashboard.ops.processes import LOOPBACK


def add_address(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=port_number, default=8000, metavar="N", help="default: 8000")
    add_bind(parser)


def add_metrics_port(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--metrics-port", type=port_number, metavar="N", help="serve Prometheus metrics here"
    )


def add_bind(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--bind", default=LOOPBACK, metavar="ADDRESS", help=f"listen here (default: {LOOPBACK})"
    )


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise ArgumentTypeError(f"must be a number from {least} to {most}, not {text!r}")
        return int(text)

    return parse


port_number = whole_number(1, 65535)
