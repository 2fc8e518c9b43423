"""A stream of random numbers whose state is on the device: uniform values, integers, choices and shuffles."""

from __future__ import annotations

import contextvars
import math
import operator
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.backends.selection import BackendChoice, resolve
from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.host.conversion import HostArray
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.runtime.host_data import as_shape
from metalwgsl.tensor.dtypes import BOOL, FLOAT32, INT32, INT64, UINT32, DType, as_dtype, is_exact
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import Shape, as_axis, broadcast_shapes
from metalwgsl.tensor.ops.elementwise.functions import log, log1p, maximum, minimum, where
from metalwgsl.tensor.ops.gathers.functions import gather, take_along_axis
from metalwgsl.tensor.ops.gathers.indices import MAX_INDEX, as_indices, narrowed, on_fault
from metalwgsl.tensor.ops.random.plans import NUMBERS, plan_draw
from metalwgsl.tensor.ops.random.seeded import float_dtype, uniform_kind
from metalwgsl.tensor.ops.scans.functions import cumulative_sum
from metalwgsl.tensor.ops.searches.functions import searchsorted
from metalwgsl.tensor.ops.sorts.functions import argsort
from metalwgsl.tensor.scheduling.running import run
from metalwgsl.tensor.scheduling.schedule import require_countable
from metalwgsl.tensor.tensor import Tensor, contiguous

# How far chances may sum from 1. Normalised float16 ones come this close.
TOTAL_TOLERANCE = 1e-3
# `choice` counts chances in whole parts of this, a little under 2^31, so that their running total is exact.
CHANCE_PARTS = 2.0**31 - 2.0**11
# Up to this length, two 32-bit keys of a shuffle are equal less than once in 10^5 times.
MAX_SHORT_SHUFFLE = 256


class Stream:
    """The part of `Generator` that holds the state, with the draws that need no distribution."""

    def __init__(self, seed: Any = None, *, backend: BackendChoice = None) -> None:
        """It takes the arguments of `default_rng`."""
        self._seeds = _seed_sequence(seed)
        words, home = _first_state(self._seeds), resolve(backend)
        # A replay restores what its capture uploaded, and would repeat numbers that no seed has fixed.
        context = contextvars.Context() if seed is None else contextvars.copy_context()
        self._state = context.run(asarray, words, backend=home)

    def spawn(self, n_children: int) -> list[Self]:
        """New generators whose numbers are independent of this one's and of each other's.

        Args:
            n_children: How many.

        Returns:
            A list of generators on the same backend.
        """
        return [type(self)(seeds, backend=self._state.backend) for seeds in self._seeds.spawn(n_children)]

    def random(self, size: Any = None, dtype: DTypeLike | None = None) -> Tensor:
        """Uniform values in [0, 1).

        Args:
            size: The shape. None gives a tensor with no axes.
            dtype: A float type, by default float32.

        Returns:
            A new tensor.
        """
        target = float_dtype(dtype, "random")
        return contiguous(self._draw(self._shape("random", size), *uniform_kind(target)), target)

    def standard_normal(self, size: Any = None, dtype: DTypeLike | None = None) -> Tensor:
        """Normal values with mean 0 and deviation 1. They are drawn in float32, and are always finite.

        Args:
            size: The shape.
            dtype: A float type, by default float32.

        Returns:
            A new tensor.
        """
        target = float_dtype(dtype, "standard_normal")
        return contiguous(self._draw(self._shape("standard_normal", size), FLOAT32, "normal32"), target)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: DTypeLike | None = None,
        endpoint: bool = False,
    ) -> Tensor:
        """Integers from `low` up to `high`, each as likely as any other.

        Args:
            low: The least. Given alone, it is `high`, and the least is 0.
            high: One more than the largest. Either bound may be an array, if both fit int32.
            size: The shape, by default that of the bounds.
            dtype: An integer type or bool. By default it is int32, or int64 if the bounds need that.
            endpoint: Whether `high` itself may be drawn.

        Returns:
            A new tensor.
        """
        least, stop = (0, low) if high is None else (low, high)
        shape = self._shape("integers", size, least, stop)
        target = INT32 if dtype is None else as_dtype(dtype)
        if not is_exact(target):
            raise DTypeError(f"integers gives integers, not {target}. For floats, use random or uniform.")
        if any(isinstance(bound, DeviceArray) or np.ndim(bound) for bound in (least, stop)):
            return self._between(least, stop, endpoint, shape, target)
        if not all(np.isfinite(float(bound)) for bound in (least, stop)):
            raise DTypeError(f"integers: the bounds are whole numbers, but got {least} and {stop}.")
        least, last = int(least), int(stop) - (not endpoint)
        if dtype is None and max(last, ~least) > MAX_INDEX:
            target = INT64
        lowest, highest = _range_of(target)
        if all(shape) and not lowest <= least <= last <= highest:
            raise ShapeError(
                f"integers: there is no range of {target} from {least} to {last}. Check the bounds."
            )
        stored = target if target.itemsize >= 4 else INT32
        bits, count = 8 * stored.itemsize, last - least + 1
        numbers = NUMBERS.pack(0, least % (1 << 64), count % (1 << 64))
        return contiguous(
            self._draw(shape, stored, "bits" if count == 1 << bits else f"below{bits}", numbers), target
        )

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Tensor:
        """A random sample of the slices of a tensor.

        Args:
            a: The tensor, or a number n, which stands for `arange(n)`.
            size: The shape of the sample.
            replace: Whether a slice may be drawn again.
            p: The chance of each slice. They sum to 1, and the call waits to check that.
            axis: The axis to choose along.
            shuffle: NumPy's hint, which changes nothing here.

        Returns:
            A tensor in which `size` takes the place of that axis.
        """
        if _is_text(a):
            return np.take(a, self.choice(np.shape(a)[axis], size, replace, p).numpy(), axis)  # type: ignore[return-value]
        population, along, length = self._population("choice", a, axis)
        shape = self._shape("choice", size)
        count = math.prod(shape)
        if count and (not length or (count > length and not replace)):
            raise ShapeError(
                f"choice cannot draw {count} of {length}{'' if replace else ' without replacement'}."
            )
        if p is None:
            picks = self.integers(length, size=shape) if replace else self._order((length,), 0)[:count]
        elif replace:
            picks = self._by_chance(self._chances(p, length, 1), shape)
        else:  # Each slice arrives after an exponential time at its own rate, and the first are drawn.
            chances = self._chances(p, length, count)
            picks = argsort(log(self._exponential((length,))) - log(chances))[:count]
        return picks.reshape(shape) if population is None else gather(population, picks.reshape(shape), along)

    def permutation(self, x: Any, axis: int = 0) -> Tensor:
        """The slices of a tensor in a random order.

        Args:
            x: The tensor, or a number n, which stands for `arange(n)`.
            axis: The axis to reorder.

        Returns:
            A new tensor.
        """
        if _is_text(x):
            return np.take(x, self.permutation(np.shape(x)[axis]).numpy(), axis)  # type: ignore[return-value]
        population, along, length = self._population("permutation", x, axis)
        order = self._order((length,), 0)
        return order if population is None else gather(population, order, along)

    def permuted(self, x: Any, *, axis: int | None = None) -> Tensor:
        """Each line along an axis in a random order of its own.

        Args:
            x: The tensor.
            axis: None shuffles all the elements.

        Returns:
            A new tensor.
        """
        x = self._operand(x)
        if axis is None:
            return self.permutation(x.reshape(x.size)).view(x.shape)
        return take_along_axis(
            x, self._order(x.shape, as_axis(axis, x.shape, "permuted")), axis=axis, mode="clip"
        )

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Put the slices of a tensor in a random order, in place.

        Args:
            x: A tensor, a NumPy array or a list.
            axis: The axis to reorder.
        """
        if isinstance(x, list):
            x[:] = [x[index] for index in self.permutation(len(x)).tolist()]
        elif isinstance(x, np.ndarray):
            x[...] = x.take(self.permutation(x.shape[as_axis(axis, x.shape, "shuffle")]).numpy(), axis)
        elif isinstance(x, Tensor) and x.ndim:
            x[...] = self.permutation(x, axis)
        else:
            raise DTypeError(
                f"shuffle changes a list or an array with axes, but got {x!r:.40}. Use permutation."
            )

    def _reseed(self, seed: Any) -> None:
        """The state stays where it is, so graphs that draw from it follow."""
        self._seeds = _seed_sequence(seed)
        self._state[...] = _first_state(self._seeds)

    def _draw(self, shape: Shape, dtype: DType, kind: str, numbers: bytes = b"") -> Tensor:
        return run(plan_draw, shape, dtype, kind, state=self._state, numbers=numbers)[0]

    def _exponential(self, shape: Shape) -> Tensor:
        """Never 0. Its 32 bits reach further into the tail than a uniform float32 would."""
        bits = self._draw(shape, UINT32, "bits")
        fraction = (minimum(bits, ~bits).astype(FLOAT32) + 0.5) * 2.0**-32
        return -where(bits < 1 << 31, log(fraction), log1p(-fraction))

    def _order(self, shape: Shape, axis: int) -> Tensor:
        keys = self._draw(shape, INT32 if shape[axis] <= MAX_SHORT_SHUFFLE else INT64, "bits")
        return argsort(keys, axis=axis)

    def _between(self, least: Any, stop: Any, endpoint: bool, shape: Shape, dtype: DType) -> Tensor:
        """Integers between arrays of bounds. One that int32 cannot hold is narrowed to MAX_INDEX."""
        low, high = (narrowed(self._operand(as_indices("integers", bound))) for bound in (least, stop))
        last, (lowest, highest) = high - int(not endpoint), _range_of(dtype)
        fits = (low >= max(lowest, -MAX_INDEX)) & (high < MAX_INDEX) & (last <= min(highest, MAX_INDEX))
        rule = f"`high` must be above `low`, and arrays of bounds must fit {dtype} and be under 2^31 - 1"
        self._require("integers", (high >= low if endpoint else high > low) & fits, rule)
        return contiguous(low + self._below((last - low + 1).astype(UINT32), shape).astype(INT32), dtype)

    def _below(self, counts: Tensor, shape: Shape) -> Tensor:
        """uint32 values below `counts`: the top word of each times 64 random bits, 16 bits at a time."""
        high, low = counts >> 16, counts & 0xFFFF
        carry: Any = 0
        for word in self._draw((2, *shape), UINT32, "bits"):
            for digit in (word & 0xFFFF, word >> 16):
                carry = digit * high + (carry >> 16) + ((digit * low + (carry & 0xFFFF)) >> 16)
        result: Tensor = carry
        return result

    def _by_chance(self, chances: Tensor, shape: Shape) -> Tensor:
        ends = cumulative_sum((chances * (CHANCE_PARTS / chances.sum())).astype(UINT32))
        return searchsorted(ends, self._below(maximum(ends[-1], 1), shape), "right")

    def _chances(self, p: Any, length: int, needed: int) -> Tensor:
        chances = self._operand(p, FLOAT32)
        if chances.shape != (length,):
            raise ShapeError(
                f"choice: `p` needs one chance for each of {length}, but has shape {chances.shape}."
            )
        valid = (
            (chances >= 0).all()
            & (abs(chances.sum() - 1) <= TOTAL_TOLERANCE)
            & ((chances > 0).sum() >= needed)
        )
        self._require(
            "choice", valid, f"`p` must sum to 1, with none negative or NaN, and at least {needed} above 0"
        )
        return chances

    def _population(self, operation: str, given: Any, axis: int) -> tuple[Tensor | None, int, int]:
        """The tensor to pick from, or None for its own indices, with the axis and its length."""
        if np.ndim(given):
            population = self._operand(given)
            along = as_axis(axis, population.shape, operation)
            return population, along, population.shape[along]
        (length,) = as_shape([operator.index(given)])
        require_countable(length, operation, MAX_INDEX)
        return None, 0, length

    def _operand(self, given: Any, dtype: DType | None = None) -> Tensor:
        if isinstance(given, DeviceArray):
            return asarray(given, dtype)
        return asarray(given, dtype, backend=self._state.backend)

    @staticmethod
    def _shape(operation: str, size: Any, *parameters: Any) -> Shape:
        """`size`, which the parameters must broadcast to, or else the shape that they broadcast to."""
        shapes = [np.shape(parameter) for parameter in parameters]
        if size is None:
            return broadcast_shapes(operation, *shapes)
        shape = as_shape(size)
        if any(shapes) and broadcast_shapes(operation, shape, *shapes) != shape:
            raise ShapeError(
                f"{operation}: parameters of shapes {shapes} do not broadcast to the size {shape}."
            )
        return shape

    @staticmethod
    def _require(operation: str, holds: Any, rule: str) -> None:
        """Check parameters. For those on the device, that waits."""

        def refuse(_: object = None) -> None:
            raise ShapeError(f"{operation}: {rule}.")

        if isinstance(holds, Tensor):
            on_fault(~holds.all(), refuse)
        elif not np.asarray(holds).all():
            refuse()


def _range_of(dtype: DType) -> tuple[int, int]:
    return (0, 1) if dtype == BOOL else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def _is_text(given: Any) -> bool:
    return (
        given.dtype.kind == "U"
        if isinstance(given, np.ndarray)
        else isinstance(given, list | tuple) and any(isinstance(first, str) for first in given[:1])
    )


def _seed_sequence(seed: Any) -> np.random.SeedSequence:
    seed = seed.tolist() if isinstance(seed, Tensor) else seed
    try:
        return seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
    except (TypeError, ValueError):
        raise DTypeError(
            f"A seed is a whole number that is not negative, a list of them or None, but got {seed!r:.80}."
        ) from None


def _first_state(seeds: np.random.SeedSequence) -> HostArray:
    """The key, and then the number of the next draw."""
    return np.array([*seeds.generate_state(2), 0, 0], UINT32)
