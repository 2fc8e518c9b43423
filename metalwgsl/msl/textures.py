"""Repairs to the calls that naga writes on textures. Without them Metal refuses the MSL, or may misread."""

from __future__ import annotations

import re

_DECLARATION_OR_CALL = re.compile(
    r"metal::(?P<kind>(?:texture|depth)\w+)<\w+, metal::access::(?P<access>\w+)> (?P<declared>\w+)"
    r"|(?P<indent>^ *)(?P<written>\w+)\.write\(.*;\n"
    r"|\b(?P<sampled>\w+)\.sample\(.*metal::gradient2d\(",
    re.MULTILINE,
)


def repair_texture_calls(msl: str) -> str:
    declared: dict[str, re.Match[str]] = {}  # A function's parameters come before its calls.

    def repaired(found: re.Match[str]) -> str:
        if found["declared"]:
            declared[found["declared"]] = found
        elif found["sampled"]:
            # naga writes gradient2d whatever the texture.
            kind = declared[found["sampled"]]["kind"]
            gradient = "cube" if "cube" in kind else "3d" if "3d" in kind else "2d"
            return f"{found[0].removesuffix('2d(')}{gradient}("
        elif declared[found["written"]]["access"] == "read_write":
            # Only after a fence does a thread read what it has written itself.
            return f"{found[0]}{found['indent']}{found['written']}.fence();\n"
        return found[0]

    return _DECLARATION_OR_CALL.sub(repaired, msl)
