"""Calling the reference, and refusing any answer that could not fail a kernel."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from metalwgsl.errors import BindingError, DTypeError, ShapeError
from metalwgsl.host.conversion import HostArray, Mismatch, as_numbers
from metalwgsl.host.fields import Field
from metalwgsl.testing.inputs import textures
from metalwgsl.testing.inputs.callbacks import Callback
from metalwgsl.testing.inputs.example import Example
from metalwgsl.testing.inputs.fields import find_member
from metalwgsl.testing.inputs.rules import InputSpace

# Each has the field's own shape and dtype. The reference masks the elements that may hold anything.
Expected = dict[Field, np.ma.MaskedArray[Any, Any]]


class Reference:
    def __init__(self, function: Callable[..., Any], space: InputSpace) -> None:
        self.name = f"{getattr(function, '__module__', '')}.{getattr(function, '__qualname__', '')}"
        self._parts = space.parts
        self._masks_overflow = space.distribution.extreme_floats
        self._callback = Callback(function, "The reference", space.parts, space.sizes.allowed)
        self._outputs = [name for name, part in space.parts.items() if part.binding.writable]

    def takes(self, field: Field) -> bool:
        return self._callback.takes(field.binding.name)

    def __call__(self, example: Example) -> Expected:
        __tracebackhide__ = True
        answer = self._callback(example.look_up)
        is_bare = hasattr(answer, "__array__") or isinstance(answer, list | int | float)
        if is_bare and len(self._outputs) == 1:
            answer = {self._outputs[0]: answer}
        pairs: list[tuple[Field, Any]] = []
        for name, value in answer.items() if isinstance(answer, Mapping) else ():
            pairs += _by_field(self._output(name), value)
        if not pairs:
            outputs = ", ".join(f'"{name}": ...' for name in self._outputs)
            raise BindingError(
                f"The reference returned {answer!r:.60}, so there is nothing to compare. "
                f"Return what the outputs should hold, by name: {{{outputs}}}."
            )
        expected = {field: _fitted(field, value, example.arrays[field].shape) for field, value in pairs}
        if self._masks_overflow or example.is_long:  # WGSL leaves a result open that its type cannot hold.
            for wanted in expected.values():
                wanted.mask = wanted.mask | ~np.isfinite(wanted.data)
        return expected

    def _output(self, name: object) -> Field:
        try:
            part = self._parts.find(name)
        except BindingError as error:
            raise BindingError(f"The reference returned `{name}`. {error}") from None
        if not part.binding.writable:
            raise BindingError(
                f"The reference returned `{name}`, which the kernel cannot write. "
                f"The outputs are: {', '.join(self._outputs) or 'none'}."
            )
        return part


def _by_field(part: Field, value: Any) -> Iterator[tuple[Field, Any]]:
    if not part.members:
        yield part, value
        return
    names = value if isinstance(value, Mapping) else getattr(getattr(value, "dtype", None), "names", None)
    if not names:
        raise DTypeError(
            f"The reference returned {value!r:.60} for `{part.name}`, which is {part.type}. "
            f"Return a structured array or a dict, with fields among {', '.join(part.members)}."
        )
    for name in names:
        yield from _by_field(find_member(part, name), value[name])


def _fitted(field: Field, value: Any, shape: tuple[int, ...]) -> np.ma.MaskedArray[Any, Any]:
    masked = isinstance(value, np.ma.MaskedArray)
    try:
        array = _exact_numbers(value.filled(0) if masked else value, field)
    except Mismatch as mismatch:
        raise DTypeError(f"For `{field.name}`, the reference's answer {mismatch.problem}") from None
    flat_shape = (math.prod(field.lead(np.broadcast_to(0, shape))), *field.fixed_shape)
    either_is_flat = min(array.ndim, len(shape)) <= 1 and array.size == math.prod(shape)
    if array.shape not in (shape, flat_shape) and not either_is_flat:
        raise ShapeError(
            f"The reference returned shape {array.shape} for `{field.name}`, which has shape {shape}. "
            "Mend the reference, or give the binding its shape among the inputs."
        )
    mask = np.ma.getmaskarray(value).reshape(shape) if masked else np.zeros(shape, bool)
    if textures.is_texture(field) and field.dtype.kind == "f" and array.dtype in (np.uint8, np.uint16):
        array = array / np.iinfo(array.dtype).max  # as a picture's bytes are read everywhere else
    return np.ma.MaskedArray(textures.as_stored(field, _as_type_of(field, array).reshape(shape)), mask)


def _exact_numbers(value: Any, field: Field) -> HostArray:
    """Python's integers can outgrow NumPy's, and would then lose their low bits to a float."""
    if field.dtype.kind != "f" and not (isinstance(value, np.ndarray) and value.dtype != object):
        objects = np.array(value, object)
        if all(isinstance(each, int) for each in objects.flat):
            return np.array(objects % 2**64, np.uint64)
    return as_numbers(value)


def _as_type_of(field: Field, array: HostArray) -> HostArray:
    """Floats round, and integers wrap as the kernel's do: NumPy's sum of u32 is 64 bits wide."""
    with np.errstate(all="ignore"):
        if field.dtype.kind != "f" and array.dtype.kind == "f":
            if not (whole := np.isfinite(array) & (array == np.floor(array))).all():
                raise DTypeError(
                    f"The reference returned {array[~whole].flat[0]} for `{field.name}`, which holds "
                    f"{field.dtype}. Round it as the kernel does."
                )
            array = np.where(array < 0, array.astype(np.int64).astype(np.uint64), array.astype(np.uint64))
        return array.astype(field.dtype)
