"""A program written against release 0.1.0 still finds its names, arguments and flags."""

import json
from pathlib import Path

import pytest

from tests.released.interface import command_line, python_interface

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_text())


def broken_calls(released, present):
    """The parameters through which a call that worked would fail, or would mean something else."""
    old, new = released.split(), present.split()
    positional = [each for each in new if each[0] not in ":*"]
    takes_any = {each.rstrip("abcdefghijklmnopqrstuvwxyz_") for each in new if each[0] == "*"}
    by_name = {each.strip(":="): each for each in new if each[0] not in "/*"}
    broken, matched = [], set()
    for place, each in enumerate(old):
        name, found = each.strip("/:*="), None
        if each[0] == "*":
            works = each[: -len(name)] in takes_any
        elif each[0] == ":":
            found = by_name.get(name)
            works = found is not None or "**" in takes_any
        else:
            found = positional[place] if place < len(positional) else None
            works = found is not None and (each[0] == "/" or found.strip("=") == name)
        matched.add(found)
        if not works or (found and each.endswith("=") and not found.endswith("=")):
            broken.append(each)
    return broken + [each for each in new if each not in matched and each[0] != "*" and each[-1] != "="]


def test_every_released_name_takes_its_released_arguments():
    present = python_interface()
    assert [name for name in RELEASED["python"] if name not in present] == []
    broken = {
        name: broken_calls(parameters, present[name] or "")
        for name, parameters in RELEASED["python"].items()
        if parameters is not None
    }
    assert {name: parameters for name, parameters in broken.items() if parameters} == {}


def test_every_released_command_takes_its_released_flags():
    present = command_line()
    for name, flags in RELEASED["commands"].items():
        assert set(flags.split()) <= set(present[name].split()), name


@pytest.mark.parametrize(
    ("released", "present", "broken"),
    [
        ("/x axis= :out=", "x axis= dtype= out= :where=", []),
        ("/x axis=", "/x dtype= axis=", ["axis="]),
        ("x", "/x", ["x"]),
        ("/x :out=", "/x", [":out="]),
        ("/x axis=", "/x axis", ["axis="]),
        ("/x", "/x y", ["y"]),
        ("/x **bindings", "/x", ["**bindings"]),
    ],
)
def test_a_break_is_noticed(released, present, broken):
    assert broken_calls(released, present) == broken
