"""SQLite loses these triggers whenever a migration rebuilds jobs_job, which must then add them again."""

import time
from typing import Any

from django.db import migrations, models

WATCHED = (
    *("uid", "cluster_id", "namespace_uid", "namespace", "resource", "kind", "name", "title"),
    *("owner_uid", "owner_resource", "original_uid", "state", "last_state", "trouble", "ended_by"),
    *("submitter", "submitter_username", "submitter_folded", "queue", "group", "labels", "search"),
    *("created", "finished", "deleted", "active_until"),
)
PLACE = "namespace_uid, cluster_id, namespace"
OLD, NEW = (", ".join(f'{row}."{name}"' for name in WATCHED) for row in ("OLD", "NEW"))


def stamping(row: str, stamp: str) -> str:
    return f"""INSERT INTO jobs_jobstamp ({PLACE}, stamp)
        VALUES ({row}.namespace_uid, {row}.cluster_id, {row}.namespace, {stamp})
        ON CONFLICT ({PLACE}) DO UPDATE SET stamp = excluded.stamp
        WHERE jobs_jobstamp.stamp <> excluded.stamp;"""


def for_sqlite() -> list[str]:
    old, new = (stamping(row, "random()") for row in ("OLD", "NEW"))
    return [
        f"CREATE TRIGGER job_added AFTER INSERT ON jobs_job BEGIN {new} END",
        f"CREATE TRIGGER job_removed AFTER DELETE ON jobs_job BEGIN {old} END",
        f"""CREATE TRIGGER job_changed AFTER UPDATE ON jobs_job
            WHEN ({OLD}) IS NOT ({NEW}) BEGIN {old} {new} END""",
    ]


def for_postgresql() -> list[str]:
    # The same throughout a statement, so that one of many jobs writes each stamp only once.
    microseconds = "(EXTRACT(EPOCH FROM statement_timestamp()) * 1000000)::bigint"
    old, new = (stamping(row, microseconds) for row in ("OLD", "NEW"))
    call = "EXECUTE FUNCTION stamp_jobs()"
    return [
        f"""CREATE FUNCTION stamp_jobs() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF TG_OP <> 'INSERT' THEN {old} END IF;
            IF TG_OP <> 'DELETE' THEN {new} END IF;
            RETURN NULL;
        END $$""",
        f"CREATE TRIGGER job_added_or_removed AFTER INSERT OR DELETE ON jobs_job FOR EACH ROW {call}",
        f"""CREATE TRIGGER job_changed AFTER UPDATE ON jobs_job
            FOR EACH ROW WHEN (({OLD}) IS DISTINCT FROM ({NEW})) {call}""",
    ]


def add_triggers(apps: Any, schema_editor: Any) -> None:
    sqlite = schema_editor.connection.vendor == "sqlite"
    for statement in for_sqlite() if sqlite else for_postgresql():
        schema_editor.execute(statement, None)
    # Not a constant: a running process would take a restored and migrated backup for unchanged.
    first = f"INSERT INTO jobs_jobstamp ({PLACE}, stamp) SELECT DISTINCT {PLACE}, {time.time_ns()}"
    schema_editor.execute(f"{first} FROM jobs_job", None)


def drop_triggers(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "sqlite":
        for name in ("job_added", "job_removed", "job_changed"):
            schema_editor.execute(f"DROP TRIGGER {name}")
    else:
        schema_editor.execute("DROP FUNCTION stamp_jobs CASCADE")


class Migration(migrations.Migration):
    dependencies = [("jobs", "0017_multikueue")]

    operations = [
        migrations.CreateModel(
            name="JobStamp",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cluster_id", models.SmallIntegerField()),
                ("namespace_uid", models.CharField(max_length=64)),
                ("namespace", models.TextField()),
                ("stamp", models.BigIntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("namespace_uid", "cluster_id", "namespace"), name="one_job_stamp")
                ]
            },
            managers=[("unscoped", models.Manager())],
        ),
        migrations.RunPython(add_triggers, drop_triggers),
        migrations.AddIndex(
            "job",
            models.Index(
                name="queued_jobs",
                fields=["namespace_uid", "created", "queue", "uid", "cluster_id", "resource", "deleted", "owner_uid"],
                condition=models.Q(deleted=None, state="queued"),
            ),
        ),
    ]
