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


BLOCK = """# Accepted
- rule: external-member
  namespace: open-*
  subject: vera@partner.example.com
  reason: “Joint paper”, approved by
    the data office
  until: 2027-03-31
"""
VERA = "vera@partner.example.com"


@pytest.mark.parametrize(
    ("old", "new", "cause", "line"),
    [
        ("31\n", "31\n  rule: case-twin\n", "lists 'rule' twice. Begin each entry with a -", 8),
        ("31\n", "31\nrule: case-twin\n", "not valid YAML", 8),
        ("- rule", "  rule", "each beginning with -", 2),
        ("  subject", "- subject", "entry 1 lacks reason, until", 2),
        *((VERA, blank, "blank subject", 4) for blank in ("", '" "', "~", "# later")),
        (VERA, "vera, tom", "If it is one name, put it in quotes", 4),
        (VERA, f'"{VERA}, tom@example.org"', "several addresses", 4),
        (VERA, "vera\n    tom", "joins several lines", 4),
        (VERA, "[vera, tom]", "one value for subject", 4),
        (VERA, f"“{VERA}”", "curly quotes", 4),
        (VERA, f"{VERA}\u200b", "invisible character", 4),
        (VERA, '"*@partner.example.com"', "takes no", 4),
        ("external-member", "no-owner", "no finding of no-owner has one", 4),
        *(("open-*", two, "several namespaces", 3) for two in ("vision, speech", '"a,b"', "a b")),
        ("open-*", "‘open-*’", "curly quotes", 3),
        *(("open-*", odd, "no namespace can match", 3) for odd in ("Vision", "a_b", "ns/a", "^a$")),
        ("open-*", "*", "begins with . in quotes", 3),
    ],
)
def test_an_exemption_that_would_not_mean_what_it_says_is_refused(tmp_path, old, new, cause, line):
    (path := tmp_path / "exemptions.yaml").write_text(BLOCK.replace(old, new))
    with pytest.raises(ImproperlyConfigured, match=rf"{cause}.* line {line}\.$"):
        read(EXEMPTIONS_FILE=path)


@pytest.mark.parametrize(
    "subject", ["ML Team", '"Research, Vision"', "CN=ML,OU=Groups", "o’brien@x.org", "oidc:007"]
)
def test_real_names_may_hold_commas_spaces_and_apostrophes(tmp_path, subject):
    (path := tmp_path / "exemptions.yaml").write_text(BLOCK.replace(VERA, subject))
    [exemption] = read(EXEMPTIONS_FILE=path).exemptions
    assert exemption.covers("external-member", "open-data", subject.strip('"'))
    assert not exemption.covers("external-member", "open-data", VERA)


@pytest.mark.parametrize("text", ["", "---\n", "# none yet\n", "[]"])
def test_a_file_may_hold_no_exemption(tmp_path, text):
    (path := tmp_path / "exemptions.yaml").write_text(text)
    assert read(EXEMPTIONS_FILE=path).exemptions == ()


@pytest.mark.parametrize("setting", ["MEMBER_DOMAINS", "RESTRICTED_LABELS", "OWNER_KEYS"])
def test_a_bad_list_names_its_setting(setting):
    with pytest.raises(ImproperlyConfigured, match=setting):
        read(**{setting: "https://example.org"})
