"""Turning naga's report on lowered source into an error about the user's own file."""

from __future__ import annotations

import re

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.source import Source

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
PLACE = re.compile(r"┌─ .*:(\d+):(\d+)")
HEADLINE = re.compile(r"error: *(.+)")
LABEL = re.compile(r"^ *│[ │^─╭╰-]*(.*)$", re.MULTILINE)
NOTE = re.compile(r"^ *= (?:note: )?(.+)$", re.MULTILINE)
SAYS_NOTHING = re.compile(r"naga::|(Entry point|Function|Expression|Type|Global variable) .* is invalid$")
BOILERPLATE = re.compile(r"Validation Error|Caused by:|In wgpu\w+")
SCALAR = re.compile(r"Scalar \{ kind: (\w+), width: (\d) \}")
SCALAR_LETTERS = {"Float": "f", "Uint": "u", "Sint": "i"}
HANDLE = re.compile(r" ?\[\d+\]")


def naga_error(report: str, lowered: Source, program: Program) -> CompileError:
    """The error to raise when naga, alone or inside wgpu, refuses `lowered`."""
    report = COLOUR.sub("", report)
    place = PLACE.search(report)
    if place is None:
        words = " ".join(BOILERPLATE.sub("", _plain(report)).split())
        return program.source.error(program.entry.start, f"the driver cannot compile this kernel: {words}")
    parts = [*HEADLINE.findall(report)[:1], *LABEL.findall(report), *NOTE.findall(report)]
    said = [_plain(part).strip() for part in parts if part.strip() and not SAYS_NOTHING.search(part)]
    earlier_lines = lowered.text.split("\n")[: int(place[1]) - 1]
    offset = sum(len(line) + 1 for line in earlier_lines) + int(place[2]) - 1
    return lowered.error(offset, "; ".join(dict.fromkeys(said)) or "the compiler refuses this.")


def _plain(text: str) -> str:
    def spell(scalar: re.Match[str]) -> str:
        letter = SCALAR_LETTERS.get(scalar[1])
        return f"{letter}{8 * int(scalar[2])}" if letter else scalar[1].lower()

    return HANDLE.sub("", re.sub(r"Scalar\((\w+)\)", r"\1", SCALAR.sub(spell, text)))
