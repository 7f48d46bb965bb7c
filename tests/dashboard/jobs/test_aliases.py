import pytest
from django.core.exceptions import ImproperlyConfigured

from dashboard.jobs.aliases import read_aliases
from tenants.env import Env


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (path := tmp_path / "aliases.yaml").write_bytes(f"zoë: z\n{text}".encode(encoding))
        return read_aliases(Env({"PORTHOLE_ALIAS_FILE": str(path)}), "ALIAS_FILE")

    return read


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        ("ada: a, b", r"as one name. Write several names as \[one, another\]", 2),
        ("ada: a; b", "as one name", 2),
        ("ada:\n  - a\n  - b,c", "as one name", 4),
        ("ada: a@x.org b@x.org", "several addresses", 2),
        ("ada: [uid=ada,ou=people]", "Put the name in quotes", 2),
        ("ada, ben: a", "Give each its own entry", 2),
        ("ada:\n  - a\n    b", "joins several lines", 3),
        ("ada:\n  a\n  b", "joins several lines", 3),
        ("ada: |\n  a\n  b", "joins several lines", 2),
        ("ada: [“a”]", "curly quotes", 2),
        ("‘ada’: a", "curly quotes", 2),
        ("ada: a\n\n'ada': b", "lists 'ada' twice", 4),
        ("ada: [a, z]", "gives 'z' to both", 2),
        ("ada: [a, [b]]", "a name or a list", 2),
        ("[a]: b", "where one name belongs", 2),
    ],
)
def test_a_name_that_could_never_match_is_refused_with_its_line(read, text, cause, line):
    with pytest.raises(ImproperlyConfigured, match=rf"{cause}.* line {line}\.$"):
        read(text)


def test_one_name_may_hold_commas_and_spaces(read):
    text = 'ada:\n  - Ada Lovelace\n  - "Lovelace, Ada"\n  - uid=ada,ou=people\n"Smith, Jo": jo'
    assert read(text) == {
        "zoë": ("z",),
        "ada": ("Ada Lovelace", "Lovelace, Ada", "uid=ada,ou=people"),
        "Smith, Jo": ("jo",),
    }


def test_a_file_in_a_windows_code_page_is_refused_with_the_remedy(read):
    with pytest.raises(ImproperlyConfigured, match="Save it as plain text in UTF-8"):
        read("", "cp1252")
