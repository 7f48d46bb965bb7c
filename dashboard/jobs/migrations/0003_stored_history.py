"""Stored jobs keep their hours, as estimates. Whole-table statements, since history is large."""

import time
from typing import Any

from django.db import migrations

ENDED = "('succeeded', 'failed', 'cancelled')"
WORKFLOWS = "('argo', 'flyte')"
DEEPEST = 4


def fill(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "sqlite":
        seconds, moment = "CAST(strftime('%s', {}) AS REAL)", "datetime({} + 0.999, 'unixepoch')"
        least, greatest = "MIN", "MAX"
    else:
        seconds, moment = "EXTRACT(EPOCH FROM {})::double precision", "to_timestamp({})"
        least, greatest = "LEAST", "GREATEST"
    now = time.time()
    created, started = seconds.format("created"), seconds.format("started")
    over = f"(finished IS NOT NULL OR deleted IS NOT NULL OR state IN {ENDED})"
    ended = f"CASE WHEN {over} THEN {seconds.format('COALESCE(finished, deleted, created)')} END"
    until = f"COALESCE({ended}, {now})"
    end = f'COALESCE("end", {now})'
    statements = [
        """INSERT INTO jobs_ownership (job_id, owner_id)
           SELECT job.uid, owner.uid FROM jobs_job job JOIN jobs_job owner
           ON owner.uid = job.owner_uid AND owner.kind = job.owner_kind
           AND owner.namespace_uid = job.namespace_uid WHERE job.owner_uid > ''""",
        # A workflow's spans now include those of the jobs that it started.
        f"""INSERT INTO jobs_span (job_id, start, "end", gpus, cpus)
            SELECT link.owner_id, start, "end", span.gpus, span.cpus FROM jobs_ownership link
            JOIN jobs_job owner ON owner.uid = link.owner_id
            JOIN jobs_span span ON span.job_id = link.job_id WHERE owner.kind IN {WORKFLOWS}""",
        *[
            """INSERT INTO jobs_ownership (job_id, owner_id)
               SELECT near.job_id, far.owner_id FROM jobs_ownership near
               JOIN jobs_ownership far ON far.job_id = near.owner_id
               EXCEPT SELECT job_id, owner_id FROM jobs_ownership"""
        ]
        * (DEEPEST // 2),
        f"""UPDATE jobs_job SET
            (gpu_seconds, estimated_gpu_seconds, cpu_seconds, gpus_held, estimated, run_total,
             active_until) = (
              SELECT COALESCE(SUM(({end} - start) * span.gpus), 0),
                COALESCE(SUM(({end} - start) * span.gpus), 0),
                COALESCE(SUM(({end} - start) * span.cpus), 0),
                COALESCE(SUM(CASE WHEN "end" IS NULL THEN span.gpus END), 0),
                started IS NOT NULL OR COUNT(*) > 0,
                CASE WHEN started IS NULL THEN NULL
                  WHEN kind IN {WORKFLOWS} OR COUNT(*) = 0 THEN {greatest}({until} - {started}, 0)
                  ELSE SUM({greatest}({least}({end}, {until}) - start, 0)) END,
                CASE WHEN {over} AND COUNT(*) = COUNT("end") THEN
                  {moment.format(f'{greatest}(COALESCE(MAX("end"), 0), {until})')} END
              FROM jobs_span span WHERE job_id = uid),
            accounted_at = {now},
            owner_resource = CASE WHEN owner_uid = '' THEN '' ELSE COALESCE((
              SELECT owner.resource FROM jobs_job owner
              WHERE owner.uid = jobs_job.owner_uid AND owner.kind = jobs_job.owner_kind
              AND owner.namespace_uid = jobs_job.namespace_uid), '') END,
            wait_total = CASE WHEN kind = 'notebook' THEN NULL
              WHEN started >= created THEN {started} - {created}
              WHEN started IS NULL AND last_state = 'queued' THEN {until} - {created} END""",
    ]
    for statement in statements:
        schema_editor.execute(statement, None)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_accounting")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
