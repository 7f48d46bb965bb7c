import dashboard.notifications.models
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('jobs', '0005_labels_and_use'),
    ]

    operations = [
        migrations.CreateModel(
            name='Recipient',
            fields=[
                ('account', models.CharField(max_length=32, primary_key=True, serialize=False)),
                ('username', models.TextField()),
                ('groups', models.JSONField(default=list)),
                ('address', models.TextField(default='')),
                ('signed_in', models.DateTimeField()),
                ('by_mail', models.BooleanField(default=False)),
                ('in_browser', models.BooleanField(default=False)),
                ('own_jobs', models.BooleanField(default=True)),
                ('events', models.JSONField(default=dashboard.notifications.models.usual_events)),
                ('since', models.DateTimeField(default=django.utils.timezone.now)),
                ('token', models.CharField(default=dashboard.notifications.models.new_token, max_length=32, unique=True)),
                ('next_try', models.DateTimeField(default=django.utils.timezone.now)),
                ('failures', models.IntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name='Notice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('event', models.CharField(max_length=16)),
                ('occasion', models.CharField(max_length=32)),
                ('sweep', models.TextField(default='')),
                ('created', models.DateTimeField()),
                ('unsent', models.BooleanField()),
                ('sent', models.DateTimeField(null=True)),
                ('more_to_come', models.BooleanField(default=False)),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='jobs.job')),
                ('recipient', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='notices', to='notifications.recipient')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('unsent', True)), fields=['recipient'], name='outbox'), models.Index(fields=['recipient', 'created'], name='latest_notices')],
                'constraints': [models.UniqueConstraint(fields=('recipient', 'job', 'event', 'occasion'), name='told_once')],
            },
        ),
        migrations.CreateModel(
            name='Watch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('since', models.DateTimeField(default=django.utils.timezone.now)),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='jobs.job')),
                ('recipient', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='watches', to='notifications.recipient')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('recipient', 'job'), name='watched_once')],
            },
        ),
    ]
