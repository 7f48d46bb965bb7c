"""Reads a YAML file that a person wrote. Every value stays text, and a refusal names its line."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import date
from difflib import get_close_matches
from typing import NoReturn

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from tenants.env import Env

CURLY_QUOTES = tuple("“”„‘’‚«»`")
TWO_ADDRESSES = re.compile(r"@\S*[\s,;]+\S+@")
DISTINGUISHED_NAME = re.compile(r"\S*\w=.*, ?\w+=.+")  # CN=ML,OU=Groups
NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.ASCII | re.IGNORECASE)
# Helm writes a date as the midnight that begins it.
DATE = re.compile(r"(2\d{3})-(\d\d?)-(\d\d?)(?:[T ]00:00:00Z?)?", re.ASCII)
HINTS = {  # keyed by words in the parser's error message
    "alias": " Put a value that begins with * in quotes.",
    "'\\t'": " Indent with spaces, not tabs.",
    "single document": " Remove the --- between its entries.",
    "mapping values": " Check the indentation, and that a plain space follows each key's colon. "
    "Put a value that holds a colon in quotes.",
}


def as_list(node: Node) -> list[Node]:
    """A list of one item is often written without the dash."""
    return node.value if isinstance(node, SequenceNode) else [node]


class YamlFile:
    """`root` is None if the setting is unset or the file is empty.

    With `if_empty`, an empty file is refused with that advice.
    """

    def __init__(self, env: Env, setting: str, *, if_empty: str = "") -> None:
        self.env, self.setting = env, setting
        self.root: Node | None = None
        if not (path := env.file(setting)):
            return
        try:
            # The base loader reads `no` and `007` as they are written.
            self.root = yaml.compose(path.read_bytes(), yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            marks = filter(None, (error.context_mark, error.problem_mark))
            lines = " and ".join(dict.fromkeys(f"line {mark.line + 1}" for mark in marks))
            cause = ", ".join(filter(None, (error.context, error.problem)))
            hint = next((hint for words, hint in HINTS.items() if words in cause), "")
            env.refuse(setting, f"is not valid YAML: {cause}.{hint} See {lines}.")
        except yaml.reader.ReaderError as error:
            cause = f"{error.reason} at position {error.position}"
            env.refuse(setting, f"is not valid YAML: {cause}. Save it as plain text in UTF-8.")
        if isinstance(self.root, ScalarNode) and not self.root.value:
            self.root = None  # only `---`
        if self.root is None and if_empty:
            env.refuse(setting, f"is empty. {if_empty}")

    def refuse(self, node: Node, problem: str) -> NoReturn:
        self.env.refuse(self.setting, f"{problem} See line {node.start_mark.line + 1}.")

    def entries(self, node: MappingNode, *, if_repeated: str) -> dict[str, Node]:
        """A mapping's values by key. YAML itself would silently keep the last of two equal keys."""
        found: dict[str, Node] = {}
        for key, value in node.value:
            if (name := self.name(key)) in found:
                self.refuse(key, f"lists {name!r} twice. {if_repeated}")
            found[name] = value
        return found

    def fields(
        self,
        node: Node,
        keys: Sequence[str],
        of: str,
        spellings: Mapping[str, str] | None = None,
        hint: str = "",
    ) -> dict[str, Node]:
        """A mapping's values by these keys, which may be typed in any letter case."""
        listed = ", ".join(keys)
        if not isinstance(node, MappingNode):
            self.refuse(node, f"must give {of} as `key: value`, with keys among {listed}.")
        known = {key: key for key in keys} | dict(spellings or {})
        found: dict[str, Node] = {}
        for key, value in node.value:
            typed = self.name(key)
            if not (name := known.get(re.sub("[- ]", "_", typed.lower()))):
                close = get_close_matches(typed.lower(), known, 1)
                advice = f"Did you mean {known[close[0]]}?" if close else hint or f"Use {listed}."
                self.refuse(key, f"has the unknown key {typed!r}. {advice}")
            if name in found:
                self.refuse(key, f"lists {name!r} twice. Keep one.")
            found[name] = value
        return found

    def number(self, node: Node, must: str, highest: float) -> float:
        typed = node.value.strip() if isinstance(node, ScalarNode) else ""
        if not (NUMBER.fullmatch(typed) and float(typed) <= highest):
            instead = f", not {typed!r}" if typed else ""
            advice = "Use a decimal point, and no sign, unit or separator."
            self.refuse(node, f"must {must}{instead}. {advice}")
        return round(float(typed), 12)  # PostgreSQL refuses a product that underflows

    def day(self, node: Node) -> date:
        typed = node.value.strip() if isinstance(node, ScalarNode) else ""
        parts = DATE.fullmatch(typed)
        try:
            return date(*map(int, parts.groups() if parts else (0, 0, 0)))
        except ValueError:
            self.refuse(node, f"must give a day as 2027-01-31, not {typed!r}.")

    def name(self, node: Node, *, if_several: str = "Give each its own entry.") -> str:
        """One name, which must match exactly to be of any use."""
        if not isinstance(node, ScalarNode) or not (text := str(node.value).strip()):
            self.refuse(node, "has a blank or a list where one name belongs.")
        plain = node.style is None
        if text.startswith(CURLY_QUOTES) or text.endswith(CURLY_QUOTES):
            self.refuse(node, f"has curly quotes or backticks around {text}. Use straight quotes.")
        if "\n" in text or (plain and node.start_mark.line != node.end_mark.line):
            self.refuse(node, f"joins several lines into the one name {text!r}. {if_several}")
        if any(unicodedata.category(letter) in ("Cc", "Cf") for letter in text):
            self.refuse(node, f"has an invisible character in {text!a}. Type the name again.")
        if TWO_ADDRESSES.search(text):
            self.refuse(node, f"has several addresses as the one name {text!r}. {if_several}")
        if plain and re.search("[,;]", text) and not DISTINGUISHED_NAME.fullmatch(text):
            advice = f"{if_several} If it is one name, put it in quotes."
            self.refuse(node, f"would read {text!r} as one name. {advice}")
        return text
