import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.jobs.submitters.encodings import appwrapper, argo, argo_email, flyte

LONG = "a" * 30 + "@" + "b" * 31 + ".org/tail"  # the dot is the 63rd character


@pytest.mark.parametrize(
    ("encode", "name", "label"),
    [
        (appwrapper, "Jo.Ng+ml@corp.io", "Jo.Ng_ml_corp.io"),
        (appwrapper, "kube:admin", "kube_admin"),
        (appwrapper, LONG, "a" * 30 + "_" + "b" * 31),
        (appwrapper, "_émile Z_", "mile_Z"),
        (appwrapper, "a" + "é" * 30 + "bcd", "a" + "_" * 30 + "bc"),  # cut at 63 bytes
        (appwrapper, "a" * 62 + "é", "a" * 62),  # cut within a character
        (argo, "Jo.Ng+ml@corp.io", "Jo.Ng-ml-corp.io"),
        (argo, "kube:admin", "kube-admin"),
        (argo, LONG, "a" * 22 + "-" + "b" * 31 + ".org-tail"),
        (argo, "x" * 9 + "@" + "y" * 62, "y" * 62),
        (argo_email, "Jo.Ng+ml@corp.io", "Jo.Ng-ml.at.corp.io"),
        (argo_email, "a@b@c", "a.at.b-c"),
        (argo_email, LONG, "a" * 19 + ".at." + "b" * 31 + ".org-tail"),
        (flyte, "Jo.Ng+ml@corp.io", "jo-ng-ml-corp-io"),
        (flyte, "kube:admin", "kube-admin"),
        (flyte, "a_+_b", "a-b"),
        (flyte, LONG, "a" * 30 + "-" + "b" * 31),
    ],
)
def test_a_name_is_encoded_as_its_engine_does(encode, name, label):
    assert encode(name) == label


@given(
    st.text(st.characters(), max_size=200), st.sampled_from([appwrapper, argo, argo_email, flyte])
)
def test_any_name_gives_a_valid_label(name, encode):
    assert re.fullmatch(r"([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?", encode(name), re.ASCII)
