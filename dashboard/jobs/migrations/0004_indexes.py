import dashboard.jobs.indexes
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('jobs', '0003_stored_history'),
    ]

    operations = [
        migrations.AddIndex(
            model_name='job',
            index=dashboard.jobs.indexes.TextIndex(fields=['namespace_uid', 'namespace', 'submitter', 'kind', 'state', 'trouble', 'resource', 'deleted', 'owner_uid', 'owner_resource', 'uid', 'created', 'active_until', 'started', 'finished', 'usage_incomplete', 'wait_total', 'gpu_seconds', 'cpu_seconds', 'estimated_gpu_seconds', 'last_state', 'resumed'], name='jobs_grouped', texts=['search', 'submitter_folded', 'queue']),
        ),
        migrations.AddIndex(
            model_name='job',
            index=dashboard.jobs.indexes.TextIndex(fields=['created', 'uid'], name='jobs_newest', texts=('search', 'submitter_folded')),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['submitter', 'deleted'], name='jobs_by_person'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('deleted', None)), fields=['namespace_uid', 'namespace', 'submitter', 'kind', 'state', 'trouble', 'resource', 'deleted', 'owner_uid', 'uid', 'created'], name='live_jobs_grouped'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('deleted', None)), fields=['created', 'uid', 'namespace_uid', 'resource', 'deleted', 'owner_uid'], name='live_jobs_newest'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('deleted__isnull', False)), fields=['deleted'], name='deleted_jobs'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['owner_uid', 'name', 'uid', 'namespace_uid', 'resource'], name='jobs_by_owner'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['pod_selector'], name='jobs_by_pod_selector'),
        ),
    ]
