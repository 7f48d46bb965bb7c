"""What a training script would have printed."""

import math
import random
from datetime import datetime

from dashboard.demo.scenario.failures import Failure

MOST_LINES = 120
SECONDS_PER_LINE = 2


def training_log(
    name: str, started: datetime, until: datetime, failure: Failure | None = None
) -> str:
    noise = random.Random(name)
    count = min(MOST_LINES, int((until - started).total_seconds()) // SECONDS_PER_LINE)
    lines = [f"{started:%Y-%m-%d %H:%M:%S} INFO starting {name} with /etc/run/config.yaml"]
    for number in range(1, count + 1):
        at = started + (until - started) * number / count
        loss = 1.1 + 3.2 * math.exp(-number / 35) + noise.uniform(-0.04, 0.04)
        lines.append(
            f"{at:%Y-%m-%d %H:%M:%S} INFO step {number * 50:>5}  loss {loss:.4f}  "
            f"{noise.uniform(410, 440):.0f} samples/s"
        )
    if failure and failure.frame:
        lines += [
            "Traceback (most recent call last):",
            '  File "/workspace/train.py", line 231, in <module>',
            "    main()",
            '  File "/workspace/train.py", line 188, in main',
            f"    {failure.frame}",
        ]
    if failure:
        lines.append(failure.line)
    return "\n".join(lines) + "\n"
