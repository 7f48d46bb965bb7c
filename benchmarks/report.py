"""The figures against their targets, as a Markdown table with a column for each database."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from benchmarks import ledger, routes
from benchmarks.history import RELEASE
from benchmarks.run import PAGES, Figures
from benchmarks.world import SIZES

TABS = {1000: False, 200: True}  # and whether they have only one core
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
    return f"{text}{duration(got['unchanged poll'])}, a redraw {duration(got['redraw'])}", not got[
        "warm reviews"
    ]


def change(prefix: str, got: Figures) -> tuple[str, bool]:
    delay, rate = got[f"{prefix}change p95"], got[f"{prefix}changes/s"]
    return f"{duration(delay)} at {rate:.0f}/s", delay <= 2000 and rate >= 98


def crowd(tabs: int, got: Figures) -> tuple[str, bool]:
    names = ("behind", "late", "errors", "p95", "reviews/s", "cores")
    behind, late, errors, slow, reviews, cores = (got[f"{tabs} tabs {name}"] for name in names)
    text = f"at most {duration(behind)} behind, {late:.0f} over 10 s, {errors:.0f} errors; "
    text += f"p95 {duration(slow)}, {reviews:.0f} reviews/s, {cores:.1f} cores busy"
    return text, not (late or errors)


def same_jobs(got: Figures) -> tuple[str, bool]:
    ours, theirs = got["history found"], got["released found"]
    return f"{ours:,.0f} and {theirs:,.0f}", ours == theirs > 0


def filled(got: Figures) -> tuple[str, bool]:
    return f"{duration(got['ledger filled'])}, {duration(got['ledger filled CPU'])} of CPU", True


def pod_change(got: Figures) -> tuple[str, bool]:
    delay, rate = got["pod p95"], got["pod changes/s"]
    return f"{duration(delay)} at {rate:.0f}/s", delay <= 2000 and rate >= 196


def megabytes(name: str, got: Figures) -> tuple[str, bool]:
    return f"{got[name]:.0f} MB", got[name] < 400


def memory(role: str, got: Figures) -> tuple[str, bool]:
    usual, large = got[f"{role} MB"], got[f"{LARGE}{role} MB"]
    return f"{large / usual:.1f}x ({large:.0f} MB, {usual:.0f} MB)", large < min(400, usual * 1.5)


def rows() -> Iterator[tuple[str, str, Cell]]:
    for what, ours, peer, factor in (
        ("Tenant's first 50 rows as JSON, against direct lists", "tenant json", "direct", 10),
        ("Tenant's 50 workflows, against parsed lists", "tenant argo json", "direct argo", 15),
        ("Tenant's first 50 workflows, against Argo Server", "tenant argo json", "argo tenant", 25),
        ("Admin's first 50 workflows, against Argo Server", "admin argo json", "argo admin", 3),
        ("The same, filtered by submitter", "submitter argo json", "argo submitter", 3),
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
            most = 2 if page == "jobs" else factor
            cell = partial(within, f"{LARGE}{who} {page}", f"{who} {page}", most)
            yield f"{who.title()}'s {page} page, large against usual", f"at most {most}x", cell
    for what, ours, base in (
        ("First page after sign-in, against direct lists", "first page", "direct"),
        ("First sync, against only paging", "first sync", "paging"),
        ("The same, large", f"{LARGE}first sync", f"{LARGE}paging"),
    ):
        yield what, "at most 2x", partial(within, ours, base, 2)
    yield "Reviews for the first page", "no growth", reviews
    yield "Warm pages and polls", "no review", warm
    for tabs, one_core in TABS.items():
        what = f"{tabs:,} open tabs, on {'one core' if one_core else 'two cores'}"
        yield what, "none over 10 s behind, no errors", partial(crowd, tabs)
    stalled = partial(within, "page beside stalled", "page alone", 1.5)
    yield "A page beside 200 stalled sockets, against alone", "at most 1.5x", stalled
    yield "Change to row, p95", "2 s at 100/s", partial(change, "")
    yield "Change to row, p95, large", "2 s at 100/s", partial(change, LARGE)
    for role in ("web", "worker"):
        yield (
            f"Peak memory of a {role} process, large against usual",
            "1.5x, 400 MB",
            partial(memory, role),
        )


def history_rows() -> Iterator[tuple[str, str, Cell]]:
    for who in ("admin", "tenant"):
        jobs = partial(within, f"history {who} jobs", f"no history {who} jobs", 1.5)
        yield f"{who.capitalize()}'s jobs page, with history against none", "at most 1.5x", jobs
    for what, page in (
        ("Admin's list with deleted jobs", "list"),
        ("Its search for a common word", "word"),
        ("Its search for one name", "name"),
    ):
        for when, figure in (("at first", f"first {page}"), ("again", page)):
            cell = partial(faster, f"history {figure}", f"released {figure}", 5)
            yield f"{what}, {when}, against {RELEASE}", "5x faster", cell
    yield f"The old jobs that a search finds, against {RELEASE}", "as many", same_jobs


def ledger_rows() -> Iterator[tuple[str, str, Cell]]:
    for by, factor in zip(ledger.GROUPINGS, (20, 10, 5), strict=True):
        what = f"Admin's 90-day usage with costs by {by}, against {RELEASE}"
        yield (
            what,
            f"{factor}x faster",
            partial(faster, f"ledger by {by}", f"released by {by}", factor),
        )
        worst = partial(faster, f"scattered ledger by {by}", f"scattered released by {by}", 0)
        yield f"The same by {by}, with scattered jobs", "none", worst
    years = partial(within, "ledger years", "ledger 90 days", 3)
    yield "Five years of usage by month, against 90 days", "at most 3x", years
    team = partial(within, "team", "lead's jobs", 2)
    yield "A team's page, against its lead's jobs page", "at most 2x", team
    yield "Filling the ledger after the upgrade", "none", filled


def strain_rows() -> Iterator[tuple[str, str, Cell]]:
    relist, pods = partial(megabytes, "relist MB"), partial(megabytes, "pods MB")
    yield "Worker's memory, relisting 113 workflows of 1 MB", "under 400 MB", relist
    yield "Pod change to row among 50,000 pods, p95", "2 s at 200/s", pod_change
    yield "Worker's memory with those pods", "under 400 MB", pods
    capacity = partial(within, "many nodes", "few nodes", 4)
    yield "Capacity page, 2,000 nodes against 500", "at most 4x", capacity
    for name, what in (("fleet year", "A year of the fleet"), ("fleet year by day", "By day")):
        yield f"{what}, against Capacity", "at most 2x", partial(within, name, "capacity now", 2)


def cells(got: Figures) -> dict[tuple[str, str], str]:
    """The text of each row that was measured, by its name and target."""
    found = {}
    for what, target, cell in (*rows(), *history_rows(), *ledger_rows(), *strain_rows()):
        with suppress(KeyError):
            text, met = cell(got)
            found[what, target] = text if met else f"**missed:** {text}"
    return found


def table(databases: dict[str, Figures]) -> str:
    """Without the rows that were measured on no database."""
    columns = [cells(got) for got in databases.values()]
    lines = [["What", "Target", *databases], ["---"] * (len(databases) + 2)]
    for what, target, _ in (*rows(), *history_rows(), *ledger_rows(), *strain_rows()):
        if any((what, target) in column for column in columns):
            texts = (column.get((what, target), "not measured") for column in columns)
            lines.append([what, target, *texts])
    return _markdown(lines)


def slowest_routes(databases: dict[str, Figures]) -> str:
    """Every route that was timed, the slowest first."""
    columns = {
        f"{who.capitalize()}, {size.strip() or 'usual'}, {database}": found
        for database, got in databases.items()
        for who in ("tenant", "admin")
        for size in ("", LARGE)
        if (found := _without(f"{size}{routes.PREFIX}{who} ", got))
    }
    slowest = {
        name: max(one.get(name, 0) for one in columns.values())
        for its in columns.values()
        for name in its
    }
    lines = [["Route", *columns], ["---"] * (len(columns) + 1)]
    for name in sorted(slowest, key=slowest.__getitem__, reverse=True):
        times = (duration(one[name]) if name in one else "" for one in columns.values())
        lines.append([f"`{name}`", *times])
    return _markdown(lines) if columns else ""


def _without(prefix: str, got: Figures) -> Figures:
    return {name.removeprefix(prefix): got[name] for name in got if name.startswith(prefix)}


def _markdown(lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
