"""Django's sessions in the database, read by a query that is compiled once."""

from typing import Any

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import DateTimeField, QuerySet
from django.utils import timezone

from tenants.compiled import Given, prepare_once


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        for (data,) in prepare_once(_unexpired).plain(key=self.session_key, now=timezone.now()):
            return self.decode(data)
        self._session_key = None
        return {}


def _unexpired() -> QuerySet[Any]:
    now = Given("now", DateTimeField())
    rows = Session.objects.filter(session_key=Given("key"), expire_date__gt=now)
    return rows.values_list("session_data")
