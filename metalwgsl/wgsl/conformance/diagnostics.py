"""The `diagnostic` directives and attributes, which turn some rules off for a part of the text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from metalwgsl.wgsl.semantics import Lapse
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax import tree

SEVERITIES = ("error", "warning", "info", "off")
_RANGES = (tree.Function, tree.Compound, tree.If, tree.Switch, tree.Loop, tree.For, tree.While)


class Filter(NamedTuple):
    offset: int
    words: tuple[str, ...]  # a severity and a rule
    range: tree.Node | None  # None where it stands on something that can have none


class Filters:
    def __init__(self, source: Source, module: tree.Module) -> None:
        directives = (each for each in module.directives if each.keyword == "diagnostic")
        self._filters = [Filter(each.start, each.names, module) for each in directives]
        for attribute in module.diagnostics:
            words = tuple(source.text[each.start : each.end] for each in attribute.arguments)
            self._filters.append(Filter(attribute.start, words, _range(source, module, attribute)))

    def is_error(self, rule: str | None, offset: int) -> bool:
        """Whether breaking `rule` at `offset` makes the program invalid."""
        ranges = ((each.range, each.words[0]) for each in self._filters if each.words[1:] == (rule,))
        around = [(r.end - r.start, severity) for r, severity in ranges if r and r.start <= offset < r.end]
        return min(reversed(around), key=lambda each: each[0], default=(0, "error"))[1] == "error"

    def lapses(self) -> Iterator[Lapse]:
        severities: dict[tuple[tree.Node, str], str] = {}
        for offset, words, range_ in self._filters:
            if len(words) != 2 or words[0] not in SEVERITIES:
                yield Lapse(offset, f"write `diagnostic(SEVERITY, RULE)`, with {', '.join(SEVERITIES)}.")
            elif range_ is None:
                yield Lapse(offset, "`@diagnostic` belongs on a function, a block, a branch or a loop.")
            elif (range_, words[1]) not in severities:
                severities[range_, words[1]] = words[0]
            elif severities[range_, words[1]] != words[0] or not isinstance(range_, tree.Module):
                yield Lapse(offset, f"`{words[1]}` is given a severity twice. Keep one.")


def _range(source: Source, module: tree.Module, attribute: tree.Attribute) -> tree.Node | None:
    offset = attribute.target
    if not source.text.startswith(("{", "fn", "if", "switch", "loop", "for", "while"), offset):
        return None
    nodes = (
        node for each in module.declarations if each.start <= offset < each.end for node in tree.walk(each)
    )
    around = [node for node in nodes if isinstance(node, _RANGES) and node.start <= offset < node.end]
    return around[-1] if around else None
