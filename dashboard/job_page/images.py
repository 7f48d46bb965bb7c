"""The images that a job runs, from the cache. Those of its pods take the right to list pods."""

from dashboard.job_page.family import Family

MOST_KINDS_OF_POD = 100


def images(family: Family) -> list[str]:
    """The manifest's images, and the pods' main images if a runtime or parameter chooses them."""
    found = list(family.job.images or ())
    if family.is_workflow or not found:
        found += [pod[0][0] for pod in _of_pods(family)]
    return list(dict.fromkeys(found))


def pulled(family: Family) -> dict[str, set[str]]:
    """Each image of its pods, with the digests that their nodes reported."""
    found: dict[str, set[str]] = {}
    for pod in _of_pods(family):
        for image, digest in pod:
            found.setdefault(image, set()).update([digest] if digest else [])
    return found


def _of_pods(family: Family) -> list[list[list[str]]]:
    rows = family.all_pods.order_by().values_list("images", flat=True).distinct()
    return sorted(filter(None, rows[:MOST_KINDS_OF_POD]))
