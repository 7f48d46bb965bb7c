"""Nothing that a release offered has gone. docs/testing.md says how the snapshots are made."""

import inspect
import json
from importlib import import_module
from pathlib import Path

import pytest
from django.utils.module_loading import import_string

from tests.release import surface

SNAPSHOTS = sorted(Path(__file__).parent.glob("*/surface.json"))


@pytest.fixture(params=SNAPSHOTS, ids=lambda path: path.parent.name)
def released(request):
    return json.loads(request.param.read_text())


@pytest.mark.parametrize("part", surface.PARTS, ids=lambda part: part.__name__)
def test_all_that_was_released_is_still_there(released, part):
    assert released[part.__name__]
    assert sorted(set(released[part.__name__]) - set(part())) == []


def test_every_public_name_is_importable_and_takes_the_same_arguments(released):
    broken = []
    for module, names in released["names"].items():
        found = import_module(module)
        for name, was in names.items():
            if not callable(value := getattr(found, name, None)):
                broken.append(f"{module}.{name} is gone")
            elif was != "class" and not accepts(value, was.strip("()").split()):
                broken.append(f"{module}.{name}{was} is now ({surface.parameters(value)})")
    assert not broken, "\n".join(broken)


def test_every_class_keeps_its_members_and_their_arguments(released):
    broken = []
    for path, members in released["members"].items():
        cls = import_string(path)
        for name, was in members.items():
            if not (hasattr(cls, name) or name in surface.members(cls)):
                broken.append(f"{path}.{name} is gone")
            elif was != "attribute" and not accepts(getattr(cls, name), was.strip("()").split()):
                broken.append(f"{path}.{name}{was} is now {surface.members(cls).get(name)}")
    assert not broken, "\n".join(broken)


def accepts(function, parameters):
    """Whether calls written for these parameters still work, and mean the same."""
    required = [one for one in parameters if one.isidentifier()]
    optional = [one.strip("=") for one in parameters if one.endswith("=") and "*" not in one]
    keywords = {one.strip("*="): one for one in parameters if one.startswith("*")}
    bind = inspect.signature(function).bind
    try:
        bind(*required, **{name: one for name, one in keywords.items() if "=" not in one})
        by_position = bind(*required, *optional, **keywords)
        by_name = bind(*required, **{name: name for name in optional}, **keywords)
    except TypeError:
        return False
    return by_position == by_name


@pytest.mark.parametrize(
    ("function", "compatible"),
    [
        (lambda a, b=1, *, c=2: None, True),
        (lambda a, b=1, new=0, *, c=2, more=3: None, True),
        (lambda renamed, b=1, c=2: None, True),
        (lambda a, b, *, c=2: None, False),
        (lambda a, new=0, b=1, *, c=2: None, False),
        (lambda a, renamed=1, *, c=2: None, False),
        (lambda a, b=1, *, c=2, needed: None, False),
        (lambda a, b=1: None, False),
    ],
)
def test_the_check_of_arguments(function, compatible):
    assert accepts(function, ["a", "b=", "*c="]) == compatible
