"""The figures against their targets, as a Markdown table with a column for each database."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.run import PAGES, Figures
from benchmarks.world import SIZES

# Figures of the large size carry this prefix. A cell raises KeyError if one was not measured.
LARGE = "large "
Cell = Callable[[Figures], tuple[str, bool]]


def duration(milliseconds: float) -> str:
    if milliseconds >= 1000:
        return f"{milliseconds / 1000:.1f} s"
    return f"{milliseconds:.{1 if milliseconds < 20 else 0}f} ms"


def faster(ours: str, peer: str, factor: float, got: Figures) -> tuple[str, bool]:
    ratio = got[peer] / got[ours]
    return f"{ratio:.1f}x ({duration(got[ours])}, {duration(got[peer])})", ratio >= factor


def within(ours: str, base: str, factor: float, got: Figures) -> tuple[str, bool]:
    ratio = got[ours] / got[base]
    return f"{ratio:.1f}x ({duration(got[ours])}, {duration(got[base])})", ratio <= factor


def reviews(got: Figures) -> tuple[str, bool]:
    usual, large = got["first reviews"], got[f"{LARGE}first reviews"]
    return f"{usual:.0f} usual, {large:.0f} large", large <= usual


def warm(got: Figures) -> tuple[str, bool]:
    text = f"{got['warm reviews']:.0f} reviews; an unchanged poll takes "
    return text + duration(got["unchanged poll"]), not got["warm reviews"]


def change(prefix: str, got: Figures) -> tuple[str, bool]:
    delay, rate = got[f"{prefix}change p95"], got[f"{prefix}changes/s"]
    return f"{duration(delay)} at {rate:.0f}/s", delay <= 2000 and rate >= 98


def crowd(got: Figures) -> tuple[str, bool]:
    text, met = within("crowd p95", "alone p95", 5, got)
    errors, rate = got["crowd errors"], got["crowd reviews/s"]
    text += f", {errors:.0f} errors, {rate:.0f} reviews/s"
    return f"{text}, {got['crowd put off']:.0%} of redraws put off", met and not errors


def memory(role: str, got: Figures) -> tuple[str, bool]:
    usual, large = got[f"{role} MB"], got[f"{LARGE}{role} MB"]
    return f"{large / usual:.1f}x ({large:.0f} MB, {usual:.0f} MB)", large < min(400, usual * 1.5)


def rows() -> Iterator[tuple[str, str, Cell]]:
    for what, ours, peer, factor in (
        ("Tenant's first 50 rows, against direct lists", "tenant json", "direct", 10),
        ("Tenant's first 50 rows, against Argo Server", "tenant json", "argo tenant", 25),
        ("Admin's first 50 rows, against Argo Server", "admin json", "argo admin", 4),
        ("The same, filtered by submitter", "submitter json", "argo submitter", 4),
        ("Tenant's HTML jobs page, against Argo Server's JSON", "tenant jobs", "argo tenant", 1),
        ("Admin's HTML jobs page, against Argo Server's JSON", "admin jobs", "argo admin", 1),
    ):
        yield (
            what,
            f"{factor}x faster" if factor > 1 else "faster",
            partial(faster, ours, peer, factor),
        )
    for who, factor in (("tenant", 3), ("admin", SIZES["large"].jobs // SIZES["usual"].jobs)):
        for page in PAGES:
            cell = partial(within, f"{LARGE}{who} {page}", f"{who} {page}", factor)
            yield f"{who.title()}'s {page} page, large against usual", f"at most {factor}x", cell
    for what, ours, base in (
        ("First page after sign-in, against direct lists", "first page", "direct"),
        ("First sync, against only paging", "first sync", "paging"),
        ("The same, large", f"{LARGE}first sync", f"{LARGE}paging"),
    ):
        yield what, "at most 2x", partial(within, ours, base, 2)
    yield "Reviews for the first page", "no growth", reviews
    yield "Warm pages and polls", "no review", warm
    yield "Change to row, p95", "2 s at 100/s", partial(change, "")
    yield "The same, large", "2 s at 100/s", partial(change, LARGE)
    yield "200 polling tabs, p95 against one", "at most 5x, no errors", crowd
    for role in ("web", "worker"):
        yield (
            f"Peak memory of a {role} process, large against usual",
            "1.5x, 400 MB",
            partial(memory, role),
        )


def table(databases: dict[str, Figures]) -> str:
    lines = [["What", "Target", *databases], ["---"] * (len(databases) + 2)]
    for what, target, cell in rows():
        lines.append([what, target, *(_filled(cell, got) for got in databases.values())])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _filled(cell: Cell, got: Figures) -> str:
    try:
        text, met = cell(got)
    except KeyError:
        return "not measured"
    return text if met else f"**missed:** {text}"
