"""Applying the rules to a few choices, which gives a value for every binding."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from hypothesis.strategies import SearchStrategy

from metalwgsl.errors import BindingError
from metalwgsl.host.conversion import HostArray, Mismatch, as_numbers, convert
from metalwgsl.host.fields import Field
from metalwgsl.host.packing import Shape, layout_of
from metalwgsl.runtime.binding_checks import binding_error, mismatch_error
from metalwgsl.testing.inputs import textures
from metalwgsl.testing.inputs.callbacks import Callback
from metalwgsl.testing.inputs.distributions import Bounds, Limit, Numbers, generator, unwritten_marker
from metalwgsl.testing.inputs.example import Choices, Example, length_of
from metalwgsl.testing.inputs.fields import Arrays, assemble
from metalwgsl.testing.inputs.formulas import Formula
from metalwgsl.testing.inputs.rules import GENERATOR, InputSpace, Rule, expand, is_one_number
from metalwgsl.testing.inputs.sizes import SHARED_LENGTH

Draw = Callable[[SearchStrategy[Any]], Any]
# A long array repeats this many elements, so that it tests the length and is no lottery for rare values.
# It is prime, so no index that wraps at a power of two finds the same number.
PERIOD = 509


class NeedsDraw(Exception):
    """A function of the user's returned a strategy, and Hypothesis is not running."""


def build(space: InputSpace, choices: Choices, draw: Draw | None = None) -> Example:
    return _Builder(space, choices, draw).example()


class _Builder:
    def __init__(self, space: InputSpace, choices: Choices, draw: Draw | None) -> None:
        self._space = space
        self._choices = choices
        self._draw = draw
        self._rules = space.rules(choices.strategy_values)
        self._sizes = dict(choices.sizes)
        self._arrays: dict[Field, HostArray] = {}
        self._leads: dict[str, Shape] = {}  # the shape of each binding's runtime-sized array
        self._drawn: dict[Field, Bounds] = {}
        self._unruled: set[Field] = set()
        self._building: list[str] = []
        self._built: set[str] = set()
        self._rebuildable = True

    def example(self) -> Example:
        given = [rule for rule in self._rules if rule.part.runtime_sized and _is_data(rule.source)]
        arrays_given = [rule for rule in given if not textures.is_texture(rule.part)]
        settled = {SHARED_LENGTH: max(map(_given_length, arrays_given))} if arrays_given else {}
        for part, value in (rule for rule in reversed(given) if textures.is_texture(rule.part)):
            with _blamed_on(part):
                settled |= zip("whd", part.lead(textures.given_values(part, value))[::-1], strict=False)
        self._sizes |= {name: n for name, n in settled.items() if name in self._space.sizes.open_ended}
        parts = self._space.parts
        for name in parts:
            self._build(name)
        arrays = {field: self._arrays[field] for part in parts.values() for field in part.leaves}
        unruled = frozenset(self._unruled)
        return Example(parts, self._choices, self._sizes, arrays, self._drawn, unruled, self._rebuildable)

    def _build(self, name: str) -> Arrays:
        part = self._space.parts[name]
        if name in self._building[:-1]:
            circle = " needs ".join(f"`{each}`" for each in [*self._building, name])
            raise BindingError(f"The inputs depend on each other in a circle: {circle}. Use a size instead.")
        # A rule for one member may ask for its own binding, and sees the members that come before it.
        if name not in self._built and name not in self._building:
            self._building.append(name)
            for rule in self._rules:
                if rule.part.binding is part.binding:
                    self._apply(*rule)
            self._built.add(self._building.pop())
        for field in part.leaves:
            if field not in self._arrays:
                self._fill_by_default(field)
        return self._arrays

    def _apply(self, part: Field, source: Any) -> None:
        if isinstance(source, Callback):
            for rule in expand(part, source(lambda name: self._look_up(name, part))):
                self._apply(*rule)
        elif isinstance(source, SearchStrategy):
            if self._draw is None:
                raise NeedsDraw
            self._rebuildable = False
            for rule in expand(part, self._draw(source)):
                self._apply(*rule)
        elif isinstance(source, Formula):
            values = self._checked(source).values(self._sizes, self._length_of)
            self._apply(part, values if len(values) > 1 else values[0])
        elif isinstance(source, Numbers):
            self._apply_numbers(part, source)
        else:
            with _blamed_on(part):
                for field, array in self._split(part, source).items():
                    self._set(field, array)

    def _apply_numbers(self, part: Field, numbers: Numbers) -> None:
        if numbers.shape is not None:
            if not part.is_runtime_array:
                raise binding_error(
                    part.binding,
                    f"takes no shape for `{part.name}`, which is {part.type}. Only runtime-sized arrays do.",
                )
            self._leads[part.binding.name] = self._checked(numbers.shape).counts(self._sizes, self._length_of)
        low, high = self._limit(numbers.low), self._limit(numbers.high)
        for field in part.leaves:
            if numbers.shape is not None and low is None and high is None:
                self._fill_by_default(field)
            else:
                self._fill_by_drawing(field, low, high)

    def _fill_by_default(self, field: Field) -> None:
        if field.is_output_only and field not in self._space.may_be_unwritten:
            self._set(field, unwritten_marker(field, self._shape(field)))
        elif field.is_output_only or field.is_padding or field.is_atomic:
            self._set(field, np.zeros(self._shape(field), field.dtype))
        else:
            self._fill_by_drawing(field, None, None)
        self._unruled.add(field)

    def _fill_by_drawing(self, field: Field, low: float | None, high: float | None) -> None:
        distribution, shape = self._space.distribution, self._shape(field)
        if textures.is_texture(field):
            least, most = textures.default_bounds(field)
            low, high = (
                min(least, high or 0) if low is None else low,
                max(most, low or 0) if high is None else high,
            )
        bounds = distribution.bounds(field, low, high)
        edit = self._choices.edits.get(field)
        array = None if edit is None else edit.cropped(shape)
        if array is None:
            bounded, seed = (low, high) != (None, None), self._choices.seed
            if self._choices.long is None or not field.runtime_sized:
                array = distribution.draw(field, shape, bounds, seed, bounded)
            else:
                array = np.resize(
                    distribution.draw(field, (PERIOD, *field.fixed_shape), bounds, seed, bounded), shape
                )
        elif (low, high) != (None, None):  # The bounds can follow another input, which has shrunk too.
            array = np.asarray(np.clip(array, *bounds))
        if textures.is_texture(field) and field.dtype.kind == "f" and self._space.parts.filters:
            array = array.astype(np.float16).astype(field.dtype)
        self._set(field, array)
        self._drawn[field] = bounds

    def _set(self, field: Field, array: HostArray) -> None:
        self._arrays[field] = textures.as_stored(field, array)
        self._drawn.pop(field, None)
        self._unruled.discard(field)

    def _split(self, part: Field, value: Any) -> dict[Field, HostArray]:
        if is_one_number(value):
            return {f: np.full(self._shape(f), convert(as_numbers(value), f.dtype)) for f in part.leaves}
        if textures.is_texture(part):
            arrays = {part: textures.given_values(part, value)}
        elif not part.struct_depth:
            arrays = _packed(part, value)
        elif part.members:
            raise Mismatch(
                "got one value for a struct in an array. Pass a dict with an entry for each field."
            )
        else:
            arrays = {part: self._for_each_element(part, convert(as_numbers(value), part.dtype))}
        if (last := part.leaves[-1]).runtime_sized:
            self._leads[part.binding.name] = last.lead(arrays[last])
        return arrays

    def _for_each_element(self, field: Field, array: HostArray) -> HostArray:
        shape = self._shape(field)
        try:
            return np.broadcast_to(array, shape).copy()
        except ValueError:
            raise Mismatch(f"got shape {array.shape}. Pass shape {shape}.") from None

    def _shape(self, field: Field) -> Shape:
        if not field.runtime_sized:
            return field.fixed_shape
        return (self._leads.get(field.binding.name) or (self._sizes[SHARED_LENGTH],)) + field.fixed_shape

    def _look_up(self, name: str, wanted_for: Field) -> Any:
        if name in self._space.parts:
            return assemble(self._space.parts[name], self._build(name))
        return generator(self._choices.seed, wanted_for.name) if name == GENERATOR else self._sizes[name]

    def _length_of(self, name: str) -> int:
        return length_of(self._space.parts[name], self._build(name))

    def _limit(self, limit: Limit) -> float | None:
        if isinstance(limit, Formula):
            return self._checked(limit).values(self._sizes, self._length_of)[0]
        return limit

    def _checked(self, formula: Formula) -> Formula:
        """A formula that a function or a strategy gave has not been checked yet."""
        self._space.check_formula(formula)
        return formula


def _is_data(source: object) -> bool:
    return not (isinstance(source, Callback | Formula | Numbers | SearchStrategy) or is_one_number(source))


def _given_length(rule: Rule) -> int:
    part, value = rule
    with _blamed_on(part):
        if part.struct_depth:
            return math.prod(part.lead(as_numbers(value)))
        return layout_of(part.type).pack(value)[1]


def _packed(part: Field, value: Any) -> dict[Field, HostArray]:
    """The fields of anything that a kernel would take as an argument. A table keeps its rows."""
    layout = layout_of(part.type)
    unpacked = layout.unpack(layout.pack(value)[0])
    arrays = {field: field.within(unpacked, part).copy() for field in part.leaves}
    if part.is_runtime_array and isinstance(value, np.ndarray):
        lead = part.lead(value)
        if len(lead) > 1 and math.prod(lead) == len(unpacked):
            return {field: array.reshape(lead + field.fixed_shape) for field, array in arrays.items()}
    return arrays


@contextmanager
def _blamed_on(part: Field) -> Iterator[None]:
    try:
        yield
    except Mismatch as mismatch:
        mismatch.path = "".join(f".{name}" for name in part.path[1:]) + mismatch.path
        raise mismatch_error(part.binding, mismatch) from None
