"""The passes of a Fourier transform along one axis. No device code."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any, Literal, NamedTuple

import numpy as np

from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.tensor.dtypes import COMPLEX64, WGSL_TYPES, DType, part_of
from metalwgsl.tensor.layout import Layout, Shape
from metalwgsl.tensor.planning.dispatch import ceil_div, power_of_two_above, power_of_two_below
from metalwgsl.tensor.scheduling.schedule import THREADS, Region, Schedule
from metalwgsl.tensor.scheduling.splitting import spans
from metalwgsl.tensor.windows import window_capacity
from metalwgsl.wgsl.layout import round_up

# A butterfly's code grows with the square of an odd radix. Other factors take Bluestein's algorithm.
PRIMES = (13, 11, 7, 5, 3, 2)

Source = Literal["complex", "real", "hermitian"]


class FftTuning(NamedTuple):
    """Sizes are in points of single precision."""

    usual_tile: int  # small, so that workgroups share a core and some load while others compute
    largest_tile: int  # for a row that then needs only one pass
    radix_bits: int  # of the largest radix that is a power of two
    run: int  # the least that a tile reads in one piece, where a line's points lie apart


GPU_TUNING = FftTuning(usual_tile=2048, largest_tile=4096, radix_bits=4, run=8)
# A CPU compiles long shaders slowly.
SOFTWARE_TUNING = FftTuning(usual_tile=512, largest_tile=1024, radix_bits=2, run=4)


def tuning_for(capabilities: Capabilities) -> FftTuning:
    return SOFTWARE_TUNING if capabilities.device_type == "software" else GPU_TUNING


class AxisTransform(NamedTuple):
    axis: int
    length: int  # The source is cut or padded with zeros to this.
    kind: Source  # A real source gives the first half of the terms, and a hermitian one a real result.
    inverse: bool
    scale: float


class End(NamedTuple):
    """What one pass reads or writes."""

    region: Region
    side: int
    length: int
    kind: Source = "complex"
    sign: int = 1
    scale: float = 1.0
    factors: Region | None = None


def prime_factors(length: int) -> list[int] | None:
    """From the largest down, or None if one is not in PRIMES."""
    factors = []
    for prime in PRIMES:
        while length % prime == 0:
            factors.append(prime)
            length //= prime
    return factors if length == 1 else None


def working_length(length: int) -> int:
    """`length`, or else the length of the convolution that Bluestein's algorithm turns it into."""
    return length if prime_factors(length) is not None else power_of_two_above(2 * length - 1)


def complex_dtype(dtype: DType) -> DType:
    return np.promote_types(dtype, np.complex64)


def slab_size(transform: AxisTransform, shape: Shape) -> int:
    """The most points that a pass binds for one index of the axes before the transformed one."""
    return max(working_length(transform.length), shape[transform.axis]) * math.prod(
        shape[transform.axis + 1 :]
    )


def plan_transform(schedule: Schedule, transform: AxisTransform, source: Layout, **tables: Layout) -> None:
    """Give the transform of a contiguous tensor. Bluestein's `tables` are `chirp` and `spectrum`."""
    axis, length, kind, inverse, scale = transform
    before, side, after = source.shape[:axis], source.shape[axis], source.shape[axis + 1 :]
    dtype, inner = complex_dtype(source.dtype), math.prod(after)
    terms = length // 2 + 1 if kind == "real" else length
    result = schedule.result(
        "result", (*before, terms, *after), part_of(dtype) if kind == "hermitian" else dtype
    )
    if not inner:
        return
    read, sign = Region("source", source.dtype, source.offset), -1 if inverse else 1
    batch = window_capacity(schedule.limits, dtype) // slab_size(transform, source.shape)
    for first, last in spans(math.prod(before), batch):
        start = End(
            read.shifted(first * side * inner),
            side,
            length if kind == "hermitian" else min(length, side),
            kind,
            sign,
        )
        end = End(result.shifted(first * terms * inner), terms, terms, sign=sign, scale=scale)
        passes = _Passes(
            schedule, tuning_for(schedule.capabilities), dtype, last - first, working_length(length), inner
        )
        if tables:
            chirp, product = Region("chirp", dtype), passes.scratch("product")
            passes.add(start._replace(factors=chirp), product._replace(factors=Region("spectrum", dtype)))
            passes.add(product, end._replace(factors=chirp))
        else:
            passes.add(start, end)


def split_length(length: int, most: int) -> list[int]:
    """The fewest factors of at most `most`, as equal as they come, or else its primes."""
    primes = prime_factors(length) or []
    for count in range(1, len(primes)):
        parts = [1] * count
        for prime in primes:
            parts[parts.index(min(parts))] *= prime
        if max(parts) <= most:
            return parts
    return primes


def radices_of(points: int, tuning: FftTuning) -> list[int]:
    twos = points & -points
    return split_length(twos, 1 << tuning.radix_bits) + split_length(points // twos, max(PRIMES)) or [1]


class _Passes(NamedTuple):
    schedule: Schedule
    tuning: FftTuning
    dtype: DType
    outer: int
    length: int
    inner: int

    def scratch(self, name: str) -> End:
        region = self.schedule.scratch(name, self.outer * self.length * self.inner, self.dtype)
        return End(region, self.length, self.length)

    def add(self, source: End, result: End) -> None:
        tuning, widths = self.tuning, self.dtype.itemsize // COMPLEX64.itemsize
        pairs = self.length % 2 == 0 and source.kind != "complex" and source.factors is None
        row = self.length // 2 if pairs else self.length
        if self.length == 1 or (self.inner == 1 and row <= tuning.largest_tile // widths):
            self._add_pass(source, result, row, 1, pairs)
            return
        parts = split_length(self.length, tuning.usual_tile // tuning.run)
        ends = [source, *(self.scratch(f"pass {number % 2}") for number in range(len(parts) - 1)), result]
        for number, points in enumerate(parts):
            self._add_pass(ends[number], ends[number + 1], points, math.prod(parts[:number]), False)

    def _add_pass(self, source: End, result: End, points: int, done: int, pairs: bool) -> None:
        usual_bytes = self.tuning.usual_tile * COMPLEX64.itemsize
        tile_lines = min(power_of_two_below(usual_bytes // self.dtype.itemsize // points), 2 * THREADS)
        real = part_of(self.dtype)
        spread, radices = 1 if pairs else self.length // points, radices_of(points, self.tuning)
        butterflies = tile_lines * points // max(radices)
        defines: dict[str, Hashable] = {
            "T": WGSL_TYPES[real],
            "THREADS": min(round_up(butterflies, 32), THREADS),
            "PARTS": 1 + (points * self.dtype.itemsize > usual_bytes),
            "PAIRS": pairs,
            "PADS": source.length < self.length
            or source.side < (self.length // 2 + 1 if source.kind == "hermitian" else self.length),
            "CUTS": result.side < self.length and not pairs,
            "POINTS": points,
            "LINES": tile_lines,
            "STAGES": len(radices),
            "READS_ACROSS": spread * self.inner > 1,
            "WRITES_ACROSS": done * self.inner > 1,
            "TWISTS": done > 1,
            "SOURCE": "real" if source.region.dtype == real else source.kind,
            "REAL_RESULT": result.region.dtype == real,
            "SOURCE_FACTORS": source.factors is not None,
            "RESULT_FACTORS": result.factors is not None,
        }
        for stage, radix in enumerate(radices):
            defines |= {f"RADIX_{stage}": radix, f"DONE_{stage}": math.prod(radices[:stage])}
        windows: dict[str, Any] = {}
        for name, end in (("source", source), ("result", result)):
            windows[name] = self.schedule.window(end.region, 0, self.outer * end.side * self.inner)
            if end.factors is not None:
                windows[f"{name}_factors"] = self.schedule.window(end.factors, 0, end.length)
        lines = self.outer * spread * self.inner
        params = {
            "unit": math.pi / 2 / (done * points),
            "source_sign": source.sign,
            "real_scale": result.scale,
            "imaginary_scale": result.scale * result.sign,
            "lines": lines,
            "inner": self.inner,
            "spread": spread,
            "done": done,
            "source_first": -windows["source"].start,
            "source_side": source.side,
            "source_length": source.length,
            "result_first": -windows["result"].start,
            "result_side": result.side,
        }
        workgroups = ceil_div(lines, tile_lines)
        self.schedule.launch(
            "fft/pass.wgsl", "transform", defines, workgroups, params, name=f"fft {points}", **windows
        )
