"""Spelling a group of reductions as the passes of shaders/reduce/sweep.wgsl."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from metalwgsl.tensor.dtypes import DType
from metalwgsl.tensor.fusion.nodes import Node, in_order
from metalwgsl.tensor.ops.elementwise.catalogue import cost_of
from metalwgsl.tensor.ops.elementwise.operands import MAX_CACHED_TEXTS, KernelText
from metalwgsl.tensor.ops.elementwise.statements import Defines, Dialect, Statements, listed
from metalwgsl.tensor.ops.reductions.reducers import REDUCERS, can_shuffle, depths_of, parts_of, state_bytes

Results = tuple[tuple[int, Node], ...]
PART_NAMES = ("first", "second", "third")


class Phases:
    """What each pass along a row computes. `per_row` has the slots of operands with one value to a row."""

    def __init__(self, results: Results, per_row: frozenset[int]) -> None:
        self.results, self.per_row = results, per_row
        self.depths = depths = depths_of(value for _, value in results)
        self.reductions = [each for each in depths if each.name in REDUCERS]
        self.stored = [value for slot, value in results if slot not in per_row]
        self.meetings = 1 + max(depths[each] for each in self.reductions)
        self.count = max([self.meetings, *(depths[value] + 1 for value in self.stored)])
        self.parts = {part for each in self.reductions for part in parts_of(each)}
        self.cost = sum(map(cost_of, depths))
        self.state_bytes = sum(map(state_bytes, self.reductions))
        self.can_shuffle = all(map(can_shuffle, self.reductions))
        self.slots = list(
            dict.fromkeys([*(s for s, _ in results), *(n.slot for n in depths if n.name == "tensor")])
        )
        self.loaded = [each.slot for each in depths if each.name == "tensor" and each.slot not in per_row]
        self.kept = self._kept()
        # The most that one element has in registers between two passes.
        self.kept_bytes = max(
            sum(each.dtype.itemsize for each, (made, used) in self.kept.items() if made <= phase < used)
            for phase in range(self.count)
        )

    def roots(self, phase: int) -> list[Node]:
        accumulated = [a for each in self.reductions if self.depths[each] == phase for a in each.arguments]
        return accumulated + self.stored if phase == self.count - 1 else accumulated

    def _kept(self) -> dict[Node, tuple[int, int]]:
        """The values that a later pass can take from an earlier one, with the first and last to use each."""
        varying: set[Node] = set()
        for each in self.depths:
            is_loaded = each.name == "tensor" and each.slot not in self.per_row
            if is_loaded or (each.name != "part" and not varying.isdisjoint(each.arguments)):
                varying.add(each)
        made: dict[Node, int] = {}
        kept = {}
        for phase in range(self.count):
            for each in in_order(self.roots(phase), self.parts | made.keys()):
                if each in made:
                    kept[each] = made[each], phase
                elif each in varying:
                    made[each] = phase
        return kept


phases_of = functools.lru_cache(MAX_CACHED_TEXTS)(Phases)


@functools.lru_cache(MAX_CACHED_TEXTS)
def sweep_text(dialect: Dialect, phases: Phases, numbers: tuple[DType, ...], keeps: bool) -> KernelText:
    """If it `keeps` values in registers, later passes take them. Otherwise they compute them again."""
    statements = Statements(dialect, phases.results, numbers)
    names, slots = statements.names, statements.slots
    defines: Defines = {
        "PHASES": phases.count,
        "MEETINGS": phases.meetings,
        "REDUCTIONS": len(phases.reductions),
    }
    totals = {}
    for index, each in enumerate(phases.reductions):
        defines[f"REDUCER{index}"] = each.name
        defines[f"ELEMENT{index}"] = dialect.value_type(each.dtype)
        defines[f"PAIRED{index}"] = len(each.arguments) > 1
        defines[f"PHASE{index}"] = phases.depths[each]
        if each.dtype.kind == "f" and (each.name == "exponentials" or not can_shuffle(each)):
            statements.include("softmax" if each.name == "exponentials" else "floats", each.dtype)
        for part in parts_of(each):
            totals[part] = statements.seal(
                f"{PART_NAMES[part.slot]}{index}(totals{index}[column])", part.dtype
            )
    kept = {each: f"kept{index}[slot]" for index, each in enumerate(phases.kept if keeps else ())}

    def spell(phase: int, roots: Sequence[Node], given: dict[Node, str], ending: Sequence[str]) -> str:
        loaded = {each.slot for each in in_order(roots, given) if each.name == "tensor" and each not in given}
        defines.update({f"USES{phase}_{index}": slot in loaded for index, slot in enumerate(slots)})
        return "\n    ".join([*statements.lines(roots, given), *ending])

    for phase in range(phases.count):
        given = totals | {each: place for each, place in kept.items() if phases.kept[each][0] < phase}
        ending = [
            f"{place} = {names[each]};" for each, place in kept.items() if phases.kept[each][0] == phase
        ]
        values = [
            f"lift{index}({', '.join(names[argument] for argument in each.arguments)})"
            for index, each in enumerate(phases.reductions)
            if phases.depths[each] == phase
        ]
        values += [names[value] for value in phases.stored if phase == phases.count - 1]
        ending.append(f"return Values{phase}({', '.join(values)});")
        defines[f"BODY{phase}"] = spell(phase, phases.roots(phase), given, ending)

    rows = {index: value for index, (slot, value) in enumerate(phases.results) if slot in phases.per_row}
    ending = [f"return Concluded({', '.join(['false', *(names[value] for value in rows.values())])});"]
    defines["CONCLUSION"] = spell(phases.count, [*rows.values()], totals, ending)
    defines |= {f"PER_ROW{index}": index in rows for index in range(len(phases.results))}
    defines |= listed("KEPT_VALUES", "KEPT_VALUE", (dialect.value_type(each.dtype) for each in kept))
    return KernelText(slots, defines | statements.defines())
