"""Typed or pasted text, made ready to compare."""

import re
import unicodedata

from django import forms

from tenants.sync.registry import resources_of

LONGEST_VALUE = 512
MOST_WORDS = 20

QUOTES = "\"'`\u201c\u201d\u201e\u2018\u2019\u201a«»"
AROUND_A_NAME = f"{QUOTES},;:()[] "
# A quote opens only at the start of a word and closes only at its end, so O'Brien stays whole.
QUOTED_OR_WORD = re.compile(rf"[{QUOTES}].+?[{QUOTES}](?=[.,;:]?(?: |$))[.,;:]?|\S+")
KIND_AND_GROUP = re.compile(r"[a-z][a-z0-9]*(\.[a-z0-9-]+)+")
KUBECTL_SHORT_NAMES = frozenset({"ns", "po", "no", "wf", "aw", "wl", "lq", "cq", "quota"})


def tidy(typed: str) -> str:
    """Removes the stray spaces and invisible characters that come with pasted text."""
    if len(typed) > LONGEST_VALUE:
        raise forms.ValidationError(f"may be at most {LONGEST_VALUE} characters long.")
    text = unicodedata.normalize("NFC", " ".join(typed.split()))
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
        raise forms.ValidationError("may not hold control characters.")
    return without_invisibles(text)


def without_invisibles(text: str) -> str:
    return "".join(letter for letter in text if unicodedata.category(letter) != "Cf").strip()


def normalized(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def search_terms(typed: str) -> list[str]:
    """The pieces of text that a row must all contain, in their typed letter case.

    `namespace/name` gives both parts, kubectl's `kind/name` and `kind.group/name` give the name,
    and quoted text is one term.
    """
    terms = []
    for piece in QUOTED_OR_WORD.findall(" ".join(typed.split())):
        piece = re.sub(rf"(?<=[{QUOTES}])\.$", "", piece)
        *path, name = (part.strip(AROUND_A_NAME) for part in piece.split("/"))
        terms += [*(part for part in path if not (name and _names_a_kind(part))), name]
    # Text that is all punctuation is looked for as it is, rather than matching every row.
    return list(dict.fromkeys(filter(None, terms))) or typed.split()


def _names_a_kind(text: str) -> bool:
    text = text.lower()
    if KIND_AND_GROUP.fullmatch(text):  # a namespace's name cannot hold a dot
        return True
    kinds = {name for one in resources_of() for name in (one.kind.lower(), one.plural)}
    return text in kinds | KUBECTL_SHORT_NAMES
