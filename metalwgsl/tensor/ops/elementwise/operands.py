"""Binding a generated kernel's operands. shaders/elementwise/operands.wgsl is the other half."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from metalwgsl.tensor.dtypes import DType
from metalwgsl.tensor.fusion.groups import POSITIONS
from metalwgsl.tensor.fusion.nodes import Node
from metalwgsl.tensor.layout import Shape
from metalwgsl.tensor.ops.elementwise.statements import Defines, Dialect, Statements
from metalwgsl.tensor.planning.access import Mode
from metalwgsl.tensor.scheduling.schedule import Schedule, Window
from metalwgsl.tensor.scheduling.splitting import Strided

MAX_CACHED_TEXTS = 2048
# The allocation of an operand that a matrix product's kernel has in its registers.
SUMS = "sums"


class KernelText(NamedTuple):
    slots: tuple[int, ...]  # the kernel's operands, the results first
    defines: Defines


@functools.lru_cache(MAX_CACHED_TEXTS)
def elementwise_text(
    dialect: Dialect, results: tuple[tuple[int, Node], ...], numbers: tuple[DType, ...]
) -> KernelText:
    """For evaluate.wgsl."""
    statements = Statements(dialect, results, numbers)
    values = [value for _, value in results]
    lines = [*statements.lines(values), f"return Results({', '.join(statements.names[v] for v in values)});"]
    return KernelText(statements.slots, {"BODY": "\n    ".join(lines), **statements.defines()})


class OperandWindows:
    """The windows over some operands of one shape, and where in them each operand starts."""

    def __init__(self, schedule: Schedule, shape: Shape, operands: Sequence[Strided]) -> None:
        self._operands = operands
        self.windows: dict[str, Window] = {}
        self.offsets: list[int] = []
        for index, operand in enumerate(operands):
            if is_in_memory(operand):
                self.windows[f"data{index}"] = window = operand.window(schedule, shape)
                self.offsets.append(-window.start)
            else:
                self.offsets.append(operand.region.offset)

    def defines(self, modes: Sequence[Mode]) -> Defines:
        defines: Defines = {}
        for index, (operand, mode) in enumerate(zip(self._operands, modes, strict=True)):
            defines[f"ORIGIN{index}"] = (
                "in_memory" if is_in_memory(operand) else f"in_{operand.region.allocation}"
            )
            defines[f"MODE{index}"] = mode
        return defines

    def params(self, shape: Shape, strides: Sequence[Shape], axes: Sequence[int]) -> dict[str, int]:
        """The members of fields.wgsl. `axes` gives the axis of `shape` that each of the shader's is."""
        params = {"zero": 0}
        for number, axis in enumerate(axes):
            params[f"side{number}"] = shape[axis]
        for index, (offset, steps) in enumerate(zip(self.offsets, strides, strict=True)):
            params[f"offset{index}"] = offset
            for number, axis in enumerate(axes):
                params[f"stride{index}_{number}"] = steps[axis]
        return params


def is_in_memory(operand: Strided) -> bool:
    return operand.region.allocation not in (POSITIONS, SUMS)


def has_vectors(text: KernelText, index: int, operand: Strided) -> bool:
    """Whether WGSL has a vector of four of its elements."""
    return is_in_memory(operand) and not str(text.defines[f"VALUE{index}"]).startswith("vec")
