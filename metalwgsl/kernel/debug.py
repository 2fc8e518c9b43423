"""Runs a kernel's `//! print` and `//! assert` comments, and reports what they recorded."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metalwgsl.errors import KernelAssertionError
from metalwgsl.kernel.arguments import StagedArguments
from metalwgsl.kernel.grids import GridArgument, prepare_launch
from metalwgsl.runtime.buffer import Buffer
from metalwgsl.runtime.commands import WORD_BYTES, Callback, Write
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.pipeline import DevicePipeline
from metalwgsl.wgsl import types
from metalwgsl.wgsl.layout import dtype_of
from metalwgsl.wgsl.lower import debug
from metalwgsl.wgsl.lower.debug import Instrumented, Site
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.semantics.rules import fixed_elements

MAX_PRINTED_LINES = 10_000  # for each launch


class Debugger:
    """`program` is the one to compile. `info` describes it, less the hidden log."""

    def __init__(self, original: Program, instrumented: Instrumented) -> None:
        self.program = instrumented.program
        bindings = dict(self.program.info.bindings)
        del bindings[instrumented.log]
        self.info = replace(original.info, bindings=bindings)
        self._source = original.source
        self._layout = instrumented
        for site in instrumented.sites:
            try:
                _message(site, _values(site, repeat(0)))
            except ValueError as error:
                raise self._source.error(site.probe.note.start, f"bad format string: {error}.") from None

    @classmethod
    def of(cls, program: Program) -> Debugger | None:
        """None if the program has nothing to print or to assert."""
        instrumented = debug.instrument(program)
        return None if instrumented is None else cls(program, instrumented)

    def launch(self, pipeline: DevicePipeline, grid: GridArgument, arguments: Mapping[str, object]) -> None:
        """Launch the compiled `program`, wait for it, and report. In a capture, each replay does so."""
        device, words = pipeline.device, self._layout.prints_start + debug.PRINT_WORDS
        log = Memory(device, words * WORD_BYTES)
        bound_log = Buffer(log, (words,), np.dtype(np.uint32))
        staged = StagedArguments(pipeline, {**arguments, self._layout.log: bound_log})
        launch, enqueue, counts = prepare_launch(pipeline, self.info, grid, staged.buffers)
        values = launch.values(arguments)
        device.enqueue(Write(log.live_block(), 0, np.zeros(debug.COUNTER_WORDS * WORD_BYTES, np.uint8)))
        enqueue(launch, values, (counts, *staged.buffers.values()))
        device.enqueue(Callback(partial(self._report, log)))
        staged.finish()

    def _report(self, log: Memory) -> None:
        layout = self._layout
        counters = _read(log, 0, debug.COUNTER_WORDS).tolist()
        printed, kept = counters[debug.PRINTED], counters[debug.FAILURES_KEPT]
        lines = self._records(log, layout.prints_start, min(printed, layout.print_records))
        failures = self._records(log, debug.COUNTER_WORDS, min(kept, debug.FAILURE_RECORDS))
        self._print(lines[:MAX_PRINTED_LINES].tolist(), printed)
        if len(failures):
            raise self._failure(failures[0].tolist(), counters[debug.FAILED])

    def _records(self, log: Memory, start: int, count: int) -> NDArray[np.uint32]:
        """In order of invocation, x fastest. The sort is stable, so each one's lines keep their order."""
        width = self._layout.record_words
        records = _read(log, start, count * width).reshape(count, width)
        return records[np.lexsort(records[:, 1 : debug.RECORD_HEAD_WORDS].T)]

    def _print(self, records: list[list[int]], printed: int) -> None:
        lines = []
        for number, x, y, z, *words in records:
            site = self._layout.sites[number]
            lines.append(f"[{x}, {y}, {z}] {_message(site, _values(site, iter(words)))}\n")
        if printed > len(records):
            lines.append(f"... {printed - len(records)} of {printed} printed lines were dropped.\n")
        sys.stdout.write("".join(lines))

    def _failure(self, record: list[int], failed: int) -> KernelAssertionError:
        number, x, y, z, *words = record
        site = self._layout.sites[number]
        values = _values(site, iter(words))
        operands = zip(site.operands, values[len(site.probe.arguments) :], strict=True)
        shown = ", ".join(f"{text} = {_formatted(value, '')}" for text, value in operands)
        message = f"assertion `{site.probe.condition}` failed in invocation [{x}, {y}, {z}]"
        message += f", with {shown}" * bool(shown) + f": {_message(site, values)}" * bool(site.probe.fields)
        message += f". Assertions failed {failed} times in this launch." if failed > 1 else "."
        located = self._source.error(site.probe.note.start, message)
        return KernelAssertionError(str(located), located.file, located.line, (x, y, z))


def _read(log: Memory, start: int, count: int) -> NDArray[np.uint32]:
    words = np.empty(count, np.uint32)
    log.read(start * WORD_BYTES, words.view(np.uint8))
    return words


def _values(site: Site, words: Iterator[int]) -> list[Any]:
    return [_decoded(type_, words) for type_ in site.types]


def _decoded(type_: types.Type, words: Iterator[int]) -> Any:
    """A bool or a NumPy scalar. Vectors and matrices are tuples, arrays are lists, structs are dicts."""
    if isinstance(type_, types.Struct):
        return {member.name: _decoded(member.type, words) for member in type_.members}
    if not isinstance(type_, types.Scalar):
        element, length = fixed_elements(type_)
        parts = [_decoded(element, words) for _ in range(length)]
        return parts if isinstance(type_, types.Array) else tuple(parts)
    if type_ == types.BOOL:
        return bool(next(words))
    dtype = dtype_of(types.F32 if type_ == types.F16 else type_)
    bits = np.array([next(words) for _ in range(dtype.itemsize // WORD_BYTES)], np.uint32)
    return bits.view(dtype).astype(dtype_of(type_))[0]


def _message(site: Site, values: list[Any]) -> str:
    return "".join(
        text + ("" if argument is None else _formatted(values[argument], spec))
        for text, argument, spec in site.probe.fields
    )


def _formatted(value: Any, spec: str) -> str:
    """The spec applies to each component."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_formatted(part, spec)}" for name, part in value.items()) + "}"
    if isinstance(value, (tuple, list)):
        inside = ", ".join(_formatted(part, spec) for part in value)
        return f"[{inside}]" if isinstance(value, list) else f"({inside})"
    if isinstance(value, bool):
        return format(value if spec[-1:].isalpha() else str(value).lower(), spec)
    if spec.endswith("c"):
        raise ValueError("a value cannot be printed as a character")
    # With no presentation type, a float keeps the fewest digits that identify it at its own precision.
    shortest = isinstance(value, np.floating) and not spec[-1:].isalpha()
    return format(float(str(value)) if shortest else value.item(), spec)
