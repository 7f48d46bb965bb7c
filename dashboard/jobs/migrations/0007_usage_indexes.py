import dashboard.jobs.indexes
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('jobs', '0006_costs'),
    ]

    operations = [
        migrations.RemoveIndex(model_name='job', name='jobs_grouped'),
        migrations.AddIndex(
            model_name='job',
            index=dashboard.jobs.indexes.TextIndex(fields=['namespace_uid', 'namespace', 'submitter', 'kind', 'state', 'trouble', 'resource', 'deleted', 'owner_uid', 'owner_resource', 'uid', 'created', 'active_until', 'started', 'finished', 'usage_incomplete', 'wait_total', 'gpu_seconds', 'cpu_seconds', 'estimated_gpu_seconds', 'last_state', 'resumed', 'several_types', 'gpu_type', 'memory_seconds', 'measured_gpu_seconds', 'busy_gpu_seconds', 'idle_gpu_seconds'], name='jobs_grouped', texts=['search', 'submitter_folded', 'queue']),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('idle_since__isnull', False)), fields=['idle_since', 'uid'], name='idle_jobs'),
        ),
    ]
