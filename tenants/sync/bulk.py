"""Writing many rows at once."""

from collections.abc import Sequence

from django.db import models


def upsert(model: type[models.Model], rows: Sequence[models.Model]) -> None:
    """Insert rows, or replace those whose primary key is taken."""
    key = model._meta.pk.name
    model._default_manager.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=[key],
        update_fields=[field.name for field in model._meta.concrete_fields if field.name != key],
    )
