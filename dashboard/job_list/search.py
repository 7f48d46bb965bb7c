"""What the words of a search find."""

from functools import cache
from typing import Any

from django.db.models import Exists, OuterRef, Q

from dashboard.job_list.ending_words import ending_named, with_phrases_joined
from dashboard.job_list.kept import Stamps, kept, within
from dashboard.jobs.models import Attempt, Job
from dashboard.jobs.sql import Listed
from dashboard.ui.filters import Rows, search_terms
from tenants.access.prepared import prepared
from tenants.access.viewer import Viewer
from tenants.compiled import Prepared

Owners = list[tuple[Any, ...]]  # each one's namespace UID, UID and kind. Sorted


def found_by(words: str, viewer: Viewer, stamps: Stamps) -> Q:
    @cache
    def matching(term: str) -> Q:
        found = Q(search__contains=term) | Q(submitter_folded__contains=term)
        if ending := ending_named(term):
            found |= Q(Exists(Attempt.objects.filter(job=OuterRef("uid"), ended_by=ending)))
        if owners := kept(_owners_of_named(viewer, term), stamps, _read, _updated):
            _, uids, kinds = zip(*owners, strict=True)
            # Testing the kind first spares most jobs the slower look-up in the list.
            found |= Q(Q(kind__in=sorted(set(kinds))), Q(uid__in=Listed(uids)))
        return found

    readings = dict.fromkeys((words.casefold(), with_phrases_joined(words.casefold())))
    return Q(*(Q(*map(matching, search_terms(one))) for one in readings), _connector=Q.OR)


def _owners_of_named(viewer: Viewer, term: str) -> Prepared:
    """The owners, at any depth, of the visible jobs that have `term` in their name."""

    def build() -> Rows:
        jobs = Job.visible_to(viewer, history=True, owned=True)
        children = jobs.filter(owner_uid__gt="", name__contains=term)
        return children.values_list("namespace_uid", "to_owners__owner", "to_owners__owner__kind")

    return prepared(viewer, (_owners_of_named, term), build)


def _read(query: Prepared) -> Owners:
    return sorted({row for row in query.plain() if row[1]})  # a named owner may have no row


def _updated(owners: Owners, query: Prepared, namespace_uids: list[str]) -> Owners:
    changed = set(namespace_uids)
    others = [owner for owner in owners if owner[0] not in changed]
    return sorted(others + _read(within(query, namespace_uids)))
