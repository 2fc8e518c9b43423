"""The rounding error that a result may have, on one example."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from metalwgsl.host.comparison import TOLERANCES, compare, finite_or_zero
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.testing.inputs import textures
from metalwgsl.testing.inputs.distributions import generator
from metalwgsl.testing.inputs.example import Example

ATOL_SHARE = 0.1  # of the default rtol
NUDGE_SHARE = 0.25  # of rtol
LARGEST_NUDGE = 0.02
NUDGES = 6


@dataclass(frozen=True)
class Tolerance:
    """None stands for the default."""

    rtol: float | None
    atol: float | None
    # Makes the default a floor: the user's may suit only the device and the sizes that they were chosen for.
    lenient: bool = False
    # For a long input: the terms that a sum may have, and the loop passes that the kernel made.
    terms: int = 0
    steps: int = 0

    def limits(self, field: Field, example: Example) -> tuple[float, float]:
        """`rtol` and `atol`. A result is no more precise than the narrowest float that it may come from."""
        if field.dtype.kind != "f":
            return 0.0, 0.0
        default = TOLERANCES[_narrowest(field, example)]
        rtol, atol = (
            usual if given is None else max(given, usual * self.lenient)
            for given, usual in ((self.rtol, default), (self.atol, default * ATOL_SHARE))
        )
        relative_step, step = textures.rounding_step(field)
        if self.atol is None or self.lenient:
            atol += step + _filtering_error(example)
        return rtol + relative_step * (self.rtol is None or self.lenient), atol

    def drift(self, field: Field, example: Example) -> float:
        """The most that rounding can move a long sum, as a share of the largest result."""
        if field.dtype.kind != "f" or not self.terms:
            return 0.0
        width = _narrowest(field, example)
        rounding = {size: float(np.finfo(f"f{size}").eps) / 2 for size in TOLERANCES}
        return self.terms * rounding[max(width, 4)] + self.steps * rounding[width]

    def nudged(self, example: Example, trial: int, steps: int) -> Example:
        arrays = {}
        for field in _float_inputs(example):
            array, default = example.arrays[field], TOLERANCES[field.dtype.itemsize]
            step = NUDGE_SHARE * (default if self.rtol is None or self.lenient else min(default, self.rtol))
            step = max(step, min(self.drift(field, example), LARGEST_NUDGE))
            noise = generator(trial, field.name).standard_normal(array.shape)
            arrays[field] = np.asarray(array * (1 + steps * step * noise), field.dtype)
        return example.changed(arrays)


class Comparer:
    """Compares with the answers of `oracle` for one example."""

    def __init__(
        self, tolerance: Tolerance, example: Example, oracle: Callable[[Example], Mapping[Field, HostArray]]
    ) -> None:
        self._tolerance = tolerance
        self._example = example
        self._oracle = oracle
        self._nudged: list[list[Mapping[Field, HostArray]]] | None = None

    def compare(self, field: Field, expected: HostArray, actual: HostArray) -> tuple[HostArray, HostArray]:
        """Which elements are wrong, and the error that each was allowed."""
        checked, expected = ~np.ma.getmaskarray(expected), np.asarray(expected)
        rtol, atol = self._tolerance.limits(field, self._example)
        if drift := self._tolerance.drift(field, self._example):
            atol += drift * float(finite_or_zero(np.abs(expected)).max(initial=0))
            checked &= drift < 1
        wrong, allowed = compare(expected, actual, rtol, atol)
        wrong, is_float = np.asarray(wrong & checked), field.dtype.kind == "f"
        if is_float and (self._tolerance.atol is None or self._tolerance.lenient):
            if (wrong & np.isfinite(expected) & np.isfinite(actual)).any():
                wrong, allowed = compare(expected, actual, rtol, atol + self._sensitivity(field, expected))
        elif not is_float and self._tolerance.lenient and wrong.any():  # A float may decide a count or a bin.
            wrong = wrong & (self._sensitivity(field, expected) == 0)
        return np.asarray(wrong & checked), allowed

    def _sensitivity(self, field: Field, expected: HostArray) -> Any:
        """How far the answer moves when the inputs move by about their rounding errors.

        Where terms cancel, that is far more than `rtol` of the answer. Unless the tolerance is lenient, it is
        measured between two nudged inputs alone, so that a jump at a tie does not excuse `>` for `>=`.
        """
        if self._nudged is None:
            self._nudged = []
            for trial in range(NUDGES if _float_inputs(self._example) else 0):
                nudged = (self._tolerance.nudged(self._example, trial, steps) for steps in (1, 2))
                try:
                    self._nudged.append(list(map(self._oracle, nudged)))
                except TimeoutError:
                    raise
                except Exception:  # A nudge can break what the reference assumes, such as sorted inputs.
                    continue
        pairs = [(near[field], far[field]) for near, far in self._nudged if field in near and field in far]
        if self._tolerance.lenient:
            pairs += [(expected, near) for near, _ in pairs]
        with np.errstate(all="ignore"):
            moves = [
                finite_or_zero(abs(np.asarray(far, np.float64) - np.asarray(near))) for near, far in pairs
            ]
        return np.max(moves, axis=0) if moves else 0.0


def _filtering_error(example: Example) -> float:
    if not example.parts.filters:
        return 0.0
    sampled = (a for f, a in example.arrays.items() if textures.is_texture(f) and not f.binding.format)
    return textures.FILTERING_ERROR * max((float(finite_or_zero(abs(a)).max()) for a in sampled), default=0)


def _narrowest(field: Field, example: Example) -> int:
    return int(min(each.dtype.itemsize for each in [field, *_float_inputs(example)]))


def _float_inputs(example: Example) -> list[Field]:
    return [f for f in example.arrays if f.dtype.kind == "f" and f.binding.used and not f.is_output_only]
