"""How engines squeeze a name into a label. Each loses characters, so none can be undone."""

import re
from collections.abc import Callable

LONGEST_LABEL = 63
NOT_IN_LABEL = re.compile(r"[^A-Za-z0-9_.-]")


def appwrapper(name: str) -> str:
    # AppWrapper cuts bytes. Half a character turns into filler, which is stripped anyway.
    head = name.encode(errors="replace")[:LONGEST_LABEL].decode(errors="ignore")
    return NOT_IN_LABEL.sub("_", head).strip("-_.")


def argo(name: str) -> str:
    return NOT_IN_LABEL.sub("-", name)[-LONGEST_LABEL:].strip("-_.")


def argo_email(address: str) -> str:
    return argo(address.replace("@", ".at.", 1))


def flyte(name: str) -> str:
    return re.sub(r"[^a-z0-9-]+", "-", name.lower())[:LONGEST_LABEL].strip("-")


# The ways in which a source may have written a name. `str` leaves it as it is.
ENCODINGS: dict[str, tuple[Callable[[str], str], ...]] = {
    "exact": (str,),
    "appwrapper": (appwrapper,),
    "argo": (argo,),
    "argo-email": (argo_email,),
    # A script or a chart may do any of these.
    "any": (str, appwrapper, argo, argo_email, flyte),
}
