"""JMESPath expressions, checked when they are loaded for mistakes that would never match."""

import re
import warnings
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError, ParseError
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

FUNCTIONS: dict[str, Any] = Functions.FUNCTION_TABLE
HINTS = {  # keyed by a pattern in the expression
    r"[“”„‘’‚]": "Use straight quotes.",
    r"^[.${]": "Write a path as status.phase, with nothing in front.",
    r"(?<![=!<>])=(?!=)": "Compare with ==.",
    r"[=<>]\s*\d": "Put a number in backticks, as `1`.",
    r" in ": "For one of several values, write contains(['A', 'B'], status.phase).",
    r" [*+/-] ": "It has no arithmetic. As `replicas`, a list of numbers is multiplied.",
    r" (and|or|not) ": "Write && for and, || for or, and ! for not.",
    r"\.\w*[-/]": 'Put a key that holds a dash, dot or slash in double quotes, as labels."a.b/c".',
}
PROJECTIONS = ("projection", "filter_projection", "value_projection")

_interpreter = TreeInterpreter()  # `search` would make a new one for each call


class ExpressionFailed(Exception):
    """Holds only the key, since JMESPath's message quotes the object, which can hold secrets."""


class Expression:
    def __init__(self, key: str, text: str) -> None:
        """Raises a ValueError that says what is wrong with the text."""
        self.key, self.text = key, text
        try:
            with warnings.catch_warnings(action="ignore"):  # text in backticks warns, but works
                self.tree = jmespath.compile(text).parsed
        except (JMESPathError, RecursionError) as error:
            place = f" at character {error.lex_position + 1}" * isinstance(error, ParseError)  # type: ignore[union-attr]
            hint = next((hint for one, hint in HINTS.items() if re.search(one, text)), "")
            raise ValueError(f"is not valid JMESPath{place}. {hint}".strip()) from None
        if problem := next(_mistakes(self.tree), ""):
            raise ValueError(problem)

    def __call__(self, scope: Any) -> Any:
        try:
            return _interpreter.visit(self.tree, scope)
        except (ValueError, TypeError, ArithmeticError, RecursionError):
            raise ExpressionFailed(self.key) from None


def _mistakes(node: Any) -> Iterator[str]:
    children = [child for child in node["children"] if isinstance(child, dict)]
    if node["type"] == "comparator":
        left, right = children
        named = right if right["type"] == "field" else left
        # Kubernetes' fields begin with a small letter, so `Done == phase` is a mistake too.
        if named["type"] == "field" and (named is right or named["value"][:1].isupper()):
            yield _unquoted(named["value"])
        if left["type"] in PROJECTIONS and _is_text(right):
            yield (
                "compares a list with text, which never matches. Write met.Ready for a condition, "
                "or put `| [0]` after the list."
            )
    after_a_test = node["type"] == "or_expression" and children[0]["type"] == "comparator"
    if after_a_test and _is_text(children[1]):
        yield "is always true. For one of several values, write contains(['A', 'B'], path)."
    if node["type"] == "subexpression" and children[0]["type"] == "not_expression":
        yield "has a ! that takes only the first word of its path. Write !(status.ready)."
    if node["type"] == "function_expression":
        name = node["value"]
        if name not in FUNCTIONS:
            close = "".join(
                f" Did you mean {one}?" for one in get_close_matches(name, FUNCTIONS, 1)
            )
            yield f"calls {name}, which JMESPath does not have.{close}"
        elif len(children) != len(takes := FUNCTIONS[name]["signature"]) and not (
            len(children) > len(takes) and takes[-1].get("variadic")
        ):
            yield f"gives {name} the wrong number of arguments. It takes {len(takes)}."
    for child in children:
        yield from _mistakes(child)


def _is_text(node: Any) -> bool:
    return node["type"] == "literal" and isinstance(node["value"], str)


def _unquoted(word: str) -> str:
    fix = f"`{word}`" if word in ("true", "false", "null") else f"'{word}'"
    return f"compares with a field named {word}. For that value, write {fix}, or else @.{word}."


def is_true(value: Any) -> bool:
    """Zero, what is empty and the text `False` are false, and so is a list of only those."""
    if isinstance(value, list):
        return any(map(is_true, value))
    return value.lower() not in ("", "false", "unknown") if isinstance(value, str) else bool(value)
