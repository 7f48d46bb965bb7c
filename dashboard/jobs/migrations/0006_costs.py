from django.db import migrations, models

from dashboard.jobs.migrations._operations import AddColumn


class Migration(migrations.Migration):

    dependencies = [
        ('jobs', '0005_labels_and_use'),
    ]

    operations = [
        AddColumn(
            model_name='job',
            name='memory_seconds',
            field=models.FloatField(null=True),
        ),
        AddColumn(
            model_name='job',
            name='several_types',
            field=models.BooleanField(db_default=False, default=False),
        ),
        AddColumn(
            model_name='span',
            name='memory',
            field=models.FloatField(null=True),
        ),
        migrations.AddIndex(
            model_name='use',
            index=models.Index(fields=['job', 'start'], name='uses_by_job'),
        ),
    ]
