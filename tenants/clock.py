"""The database's clock. Times that one machine writes and another reads all come from it."""

from datetime import datetime

from django.db import connection
from django.db.models.functions import Now
from django.db.models.sql import Query

# A stored time further ahead than this dates from before the clock was set back, and is ignored.
TOLERANCE_SECONDS = 5


def now() -> datetime:
    query = Query(None)
    query.add_annotation(Now(), "now")
    [(moment,)] = query.get_compiler(connection=connection).results_iter()
    assert isinstance(moment, datetime)
    return moment
