"""One name for a person, however each engine spells it."""

from dashboard.jobs.submitters.attribution import Attribution, Trust, resolve
from dashboard.jobs.submitters.people import People, Person
from dashboard.jobs.submitters.sources import evidence

__all__ = ["Attribution", "People", "Person", "Trust", "evidence", "resolve"]
