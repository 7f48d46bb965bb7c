from typing import Any

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import ProjectState


class AddColumn(migrations.AddField):
    """For a field with a `db_default`. On SQLite, AddField would copy the whole table."""

    def database_forwards(
        self, app_label: str, schema_editor: Any, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        model = to_state.apps.get_model(app_label, self.model_name)
        BaseDatabaseSchemaEditor.add_field(schema_editor, model, model._meta.get_field(self.name))


def widen_cache(apps: Any, schema_editor: Any) -> None:
    """For this connection. With SQLite's 2 MB, a large history is read from disk over and over."""
    if schema_editor.connection.vendor == "sqlite":
        schema_editor.execute("PRAGMA cache_size = -200000")  # in kB
