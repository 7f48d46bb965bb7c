"""What a training script would have printed."""

import math
import zlib
from dataclasses import dataclass
from datetime import datetime, timedelta

from dashboard.demo.scenario.failures import Failure
from dashboard.demo.scenario.kubelet import Entry, entries, serve

MOST_LINES = 900
SECONDS_PER_LINE = 1
STEPS_PER_CHECKPOINT = 40
# The demo learns of a pod's end a tick late, and a line cannot be taken back.
HELD_BACK = timedelta(seconds=5)
GREEN, PLAIN = "\x1b[32m", "\x1b[0m"
TORCH = "/opt/conda/lib/python3.11/site-packages/torch/distributed"


@dataclass(frozen=True)
class Training:
    """A log for the kubelet, which grows for as long as the pod has not `ended`."""

    name: str
    started: datetime
    ended: datetime | None = None
    failure: Failure | None = None
    torchrun: bool = False

    def __call__(self, now: datetime) -> list[Entry]:
        seconds = ((self.ended or now - HELD_BACK) - self.started).total_seconds()
        last = int(seconds // SECONDS_PER_LINE)
        log = []
        for step in range(max(0, last - MOST_LINES), max(0, last) + 1):
            at = self.started + timedelta(seconds=step * SECONDS_PER_LINE)
            log += entries(self._step(step, at), at)
        if self.failure and self.ended:
            log += entries(self._last_words(self.failure, self.ended), self.ended)
        return log

    def _step(self, step: int, at: datetime) -> str:
        start = f"{at:%Y-%m-%d %H:%M:%S} {GREEN}INFO{PLAIN}"
        if not step:
            return f"{start} starting {self.name} with /etc/run/config.yaml\n"
        noise = zlib.crc32(f"{self.name} {step}".encode()) / 2**32
        loss = 1.1 + 3.2 * math.exp(-step / 400) + 0.08 * noise
        text = f"{start} step {step:>5}  loss {loss:.4f}  {410 + 30 * noise:.0f} samples/s\n"
        if step % STEPS_PER_CHECKPOINT == 0:
            bars = (f"\rSaving: {n * 25:3}%|{'█' * n * 4:16}| {n}/4 shards" for n in range(5))
            text += "".join(bars) + "\n"
        return text

    def _last_words(self, failure: Failure, at: datetime) -> str:
        if not failure.frame:
            return f"{failure.line}\n"
        lines = [
            "Traceback (most recent call last):",
            '  File "/workspace/train.py", line 231, in <module>',
            "    main()",
            '  File "/workspace/train.py", line 188, in main',
            f"    {failure.frame}",
            failure.line,
        ]
        if self.torchrun:
            lines = [f"[rank0]: {line}" for line in lines] + _torchrun_summary(self.name, at)
        return "\n".join(lines) + "\n"


def training_log(
    name: str, started: datetime, until: datetime, failure: Failure | None = None
) -> str:
    return serve(Training(name, started, until, failure)(until), {}).decode()


def _torchrun_summary(host: str, at: datetime) -> list[str]:
    agent = f"{at:%m%d %H:%M:%S.%f} 1 torch/distributed/elastic/multiprocessing/api.py"
    return [
        f"[rank0]:[W{at:%m%d %H:%M:%S.%f} ProcessGroupNCCL.cpp:1496] Warning: WARNING: "
        "destroy_process_group() was not called before program exit, which can leak resources.",
        *(f"W{agent}:897] Sending process {pid} closing signal SIGTERM" for pid in (72, 73, 74)),
        f"E{agent}:869] failed (exitcode: 1) local_rank: 0 (pid: 71) of binary: /usr/bin/python",
        "Traceback (most recent call last):",
        '  File "/opt/conda/bin/torchrun", line 8, in <module>',
        "    sys.exit(main())",
        f'  File "{TORCH}/run.py", line 918, in main',
        "    run(args)",
        f'  File "{TORCH}/run.py", line 909, in run',
        "    elastic_launch(",
        f'  File "{TORCH}/launcher/api.py", line 269, in launch_agent',
        "    raise ChildFailedError(",
        "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ",
        "=" * 60,
        "train.py FAILED",
        "-" * 60,
        "Failures:",
        "  <NO_OTHER_FAILURES>",
        "-" * 60,
        "Root Cause (first observed failure):",
        "[0]:",
        f"  time      : {at:%Y-%m-%d_%H:%M:%S}",
        f"  host      : {host}",
        "  rank      : 0 (local_rank: 0)",
        "  exitcode  : 1 (pid: 71)",
        "  error_file: <N/A>",
        "  traceback : To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html",
        "=" * 60,
    ]
