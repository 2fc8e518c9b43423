"""Judging the interpreter's results, and telling what a wrong one depends on."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from metalwgsl.host.comparison import differs
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field, LeafArrays
from metalwgsl.testing.checking.comparison import Comparer, Tolerance
from metalwgsl.testing.checking.machines import Machine
from metalwgsl.testing.checking.problems import Difference, DifferenceKind
from metalwgsl.testing.inputs.example import Example

KINDS = ("subgroup-size", "order", "interpreter")

Results = Mapping[Machine, LeafArrays]
Answers = Mapping[Field, HostArray]
# For each machine, what it should give, and what judges that.
Standards = Mapping[Machine, tuple[Answers, Comparer]]


def lockstep_standards(
    example: Example, results: Results, tolerance: Tolerance, run: Callable[[Machine, Example], LeafArrays]
) -> Standards:
    """With no reference, another order should give what lockstep gives."""
    lockstep = {machine: Machine(machine.subgroup_size) for machine in results if machine.order}
    return {
        machine: (results[twin], Comparer(tolerance, example, partial(run, twin)))
        for machine, twin in lockstep.items()
    }


def differences(results: Results, standards: Standards) -> list[Difference]:
    """Those of the first machine that the kernel is wrong on."""
    wrong: dict[Machine, list[tuple[Field, HostArray, HostArray]]] = {}
    for machine, (wanted, comparer) in standards.items():
        for field in wanted:
            faulty, allowed = comparer.compare(field, wanted[field], results[machine][field])
            if faulty.any():
                wrong.setdefault(machine, []).append((field, faulty, allowed))
    if not wrong:
        return []
    machine, suits = next(iter(wrong)), [each for each in results if each not in wrong]
    kind, actual, wanted = _cause(machine, suits), results[machine], standards[machine][0]
    return [
        Difference(
            kind, field, None, faulty, actual[field], np.asarray(wanted[field]), allowed, machine, suits
        )
        for field, faulty, allowed in wrong[machine]
    ]


def varying_by_size(results: Results) -> set[Field]:
    first, *others = [each for machine, each in results.items() if machine.order is None] or [{}]
    return {field for other in others for field in first if differs(first[field], other[field]).any()}


def _cause(machine: Machine, suits: list[Machine]) -> DifferenceKind:
    """What sets a machine apart from those that the kernel is right on."""
    sizes = {each.subgroup_size for each in suits}
    if machine.order is None and sizes - {machine.subgroup_size}:
        return "subgroup-size"
    return "order" if machine.order or sizes else "interpreter"
