"""The PromQL of a round. Each query covers the whole cluster and gives one series per GPU."""

from typing import NamedTuple

MATCHERS = "$matchers"
# Where Prometheus scrapes without `honorLabels`, the plain names are the exporter's own pod's.
NAMESPACE_LABELS, POD_LABELS = ("exported_namespace", "namespace"), ("exported_pod", "pod")
MIG_PROFILE = "GPU_I_PROFILE"

# Dropping the other labels makes one series of those that two scrapers have stored.
_EACH_GPU = ", ".join((*NAMESPACE_LABELS, *POD_LABELS, "UUID", "gpu", "GPU_I_ID", MIG_PROFILE))
# Prometheus 2 includes both ends of a range, so a full minute could count a sample twice.
_MINUTE = "[59999ms]"


class Queries(NamedTuple):
    utilization: str  # from 0 to 1
    memory_used: str  # in bytes
    memory_total: str

    def matching(self, matchers: str) -> "Queries":
        return Queries(*(query.replace(MATCHERS, matchers) for query in self))


def _metric(name: str) -> str:
    return f"DCGM_FI_{name}{{{MATCHERS}}}"


def _by_gpu(query: str) -> str:
    return f"max by ({_EACH_GPU}) ({query})"


_USABLE = f"{_metric('DEV_FB_USED')} + {_metric('DEV_FB_FREE')}"

DCGM = Queries(
    # A MIG slice has only the second metric.
    _by_gpu(f"avg_over_time({_metric('DEV_GPU_UTIL')}{_MINUTE}) <= 100")
    + " / 100 or "
    + _by_gpu(f"avg_over_time({_metric('PROF_GR_ENGINE_ACTIVE')}{_MINUTE})"),
    _by_gpu(f"max_over_time({_metric('DEV_FB_USED')}{_MINUTE})") + " * 1048576",
    _by_gpu(f"{_USABLE} + {_metric('DEV_FB_RESERVED')} or {_USABLE}") + " * 1048576",
)
