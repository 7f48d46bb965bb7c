from datetime import date

import pytest
from django.core.exceptions import ImproperlyConfigured

from dashboard.ownership.config import OwnershipConfig
from tenants.env import Env

ENTRY = "- {rule: no-owner, namespace: '*', reason: Migration, until: 2027-03-31}"


def read(**values):
    return OwnershipConfig.from_env(Env({f"PORTHOLE_{k}": str(v) for k, v in values.items()}))


def test_domains_are_read_as_people_write_them():
    config = read(MEMBER_DOMAINS=" @Example.org, *.example.net ")
    names = ("a@example.org", "a@lab.example.net", "a@example.net")
    assert [config.is_external("User", name) for name in names] == [False, False, True]


def test_a_pattern_exempts_no_cluster_wide_finding(tmp_path):
    (path := tmp_path / "exemptions.yaml").write_text(ENTRY)
    [exemption] = read(EXEMPTIONS_FILE=path).exemptions
    assert exemption.until == date(2027, 3, 31)
    assert [exemption.covers("no-owner", name, "") for name in ("lab", "")] == [True, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- {", "not valid YAML"),
        ("rule: no-owner", "must hold a list"),
        (ENTRY.replace("reason: Migration, ", ""), "entry 1 lacks reason"),
        (ENTRY.replace("no-owner", "ownerless"), "names the rule 'ownerless'"),
        (ENTRY.replace("2027-03-31", "03/04/27"), "Write the date as"),
        (ENTRY.replace("until", "till"), "has the key 'till'"),
    ],
)
def test_a_bad_exemption_is_refused_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "exemptions.yaml").write_text(text)
    with pytest.raises(ImproperlyConfigured, match=f"PORTHOLE_EXEMPTIONS_FILE .*{cause}"):
        read(EXEMPTIONS_FILE=path)


@pytest.mark.parametrize("setting", ["MEMBER_DOMAINS", "RESTRICTED_LABELS", "OWNER_KEYS"])
def test_a_bad_list_names_its_setting(setting):
    with pytest.raises(ImproperlyConfigured, match=setting):
        read(**{setting: "https://example.org"})
