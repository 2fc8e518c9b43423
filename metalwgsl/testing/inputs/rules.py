"""Reading `inputs=` and `sizes=`: what may be drawn for a kernel."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from hypothesis.strategies import SearchStrategy

from metalwgsl.errors import BindingError, ShapeError
from metalwgsl.host.fields import Field
from metalwgsl.runtime.textures.sampler import Sampler
from metalwgsl.testing.inputs import textures
from metalwgsl.testing.inputs.callbacks import Callback
from metalwgsl.testing.inputs.distributions import Distribution, Numbers
from metalwgsl.testing.inputs.fields import Parts, find_member
from metalwgsl.testing.inputs.formulas import Formula
from metalwgsl.testing.inputs.sizes import SHARED_LENGTH, SizesArgument, SizeSpace
from metalwgsl.wgsl.info import KernelInfo

GENERATOR = "rng"


class Rule(NamedTuple):
    part: Field
    source: Any  # a strategy, a function, a Formula, Numbers, or the value itself


class InputSpace:
    def __init__(
        self, info: KernelInfo, inputs: object, sizes: SizesArgument | None, distribution: Distribution
    ) -> None:
        if not isinstance(sizes, Mapping | None):
            raise ShapeError(f'`sizes` is a dict such as {{"n": range(1, 5000)}}, but got {sizes!r:.80}.')
        self.parts = Parts(info)
        self.distribution = distribution
        self.may_be_unwritten: frozenset[Field] = frozenset()  # outputs that start at zero
        self.inputs, self.given_sizes = inputs, sizes or {}
        self._is_one_strategy = isinstance(inputs, SearchStrategy)
        self._rules = [] if inputs is None or self._is_one_strategy else self._read(inputs)
        self._rules = [*self._default_texture_shapes(), *self._rules]
        sources = [inputs, *(rule.source for rule in self._rules)]
        self.strategies = [source for source in sources if isinstance(source, SearchStrategy)]

        formulas = [formula for source in sources for formula in _formulas(source)]
        named = [name for formula in formulas for name in formula.sizes]
        self._rules = [self._with_callback(rule, [*named, *self.given_sizes]) for rule in self._rules]
        self.sizes = SizeSpace(self._sizes_in_use(named), self.given_sizes, info.workgroup_size)
        for formula in formulas:
            self.check_formula(formula)

    def rules(self, strategy_values: tuple[Any, ...]) -> list[Rule]:
        """The rules with a value in place of each strategy, outer parts before inner ones."""
        values = iter(strategy_values)
        drawn = self._read(next(values)) if self._is_one_strategy else []
        rules: list[Rule] = []
        for part, source in self._rules:
            rules += (
                expand(part, next(values)) if isinstance(source, SearchStrategy) else [Rule(part, source)]
            )
        return sorted(rules + drawn, key=lambda rule: len(rule.part.path))

    def check_formula(self, formula: Formula) -> None:
        for name in formula.measured:
            self.parts.find(name)
        for name in formula.sizes:
            if name in self.parts and self.parts[name].counts:
                raise ShapeError(f"The formula {formula.text!r} names the array `{name}`. Write len({name}).")
            if name not in self.sizes.allowed:
                raise ShapeError(
                    f"The formula {formula.text!r} names `{name}`, which no input depends on. "
                    f"The sizes are: {', '.join(self.sizes.allowed) or 'none'}."
                )

    def _read(self, inputs: object) -> list[Rule]:
        if not isinstance(inputs, Mapping):
            raise BindingError(
                f"`inputs` is a dict by binding name, or a strategy for such dicts, but got {inputs!r:.80}."
            )
        rules: list[Rule] = []
        for name, source in inputs.items():
            if isinstance(source, Sampler) and name in self.parts.samplers:
                self.parts.samplers[name] = source
            else:
                rules += expand(self.parts.find(name), source)
        return rules

    def _default_texture_shapes(self) -> list[Rule]:
        return [
            Rule(part, Numbers(Formula(textures.SHAPES[part.binding.dimension])))
            for part in self.parts.values()
            if part.binding.dimension and not self._has_shape(part)
        ]

    def _with_callback(self, rule: Rule, sizes: list[str]) -> Rule:
        if not callable(rule.source):
            return rule
        role = f"The function for `{rule.part.name}`"
        return Rule(rule.part, Callback(rule.source, role, self.parts, [SHARED_LENGTH, *sizes, GENERATOR]))

    def _sizes_in_use(self, in_formulas: list[str]) -> list[str]:
        shared = [SHARED_LENGTH] if any(map(self._needs_shared_length, self.parts.values())) else []
        taken = [name for _, source in self._rules if isinstance(source, Callback) for name in source.names]
        possible = {SHARED_LENGTH, *self.given_sizes} - set(self.parts)
        names = list(dict.fromkeys([*shared, *in_formulas, *(name for name in taken if name in possible)]))
        for name in self.given_sizes:
            if name not in names:
                listed = ", ".join(names) or "none"
                raise ShapeError(f"No input depends on the size `{name}`. The sizes are: {listed}.")
        return names

    def _needs_shared_length(self, part: Field) -> bool:
        return part.binding.runtime_sized and not self._has_shape(part)

    def _has_shape(self, part: Field) -> bool:
        shaped = (rule.part for rule in self._rules if isinstance(rule.source, Numbers) and rule.source.shape)
        return any(each.binding is part.binding for each in shaped)


def expand(part: Field, source: Any) -> Iterator[Rule]:
    """The rules that one entry stands for. A dict has an entry for some of a struct's members."""
    if isinstance(source, Mapping) and part.members:
        for name, inner in source.items():
            yield from expand(find_member(part, name), inner)
    elif isinstance(source, str):
        yield Rule(part, Numbers(Formula(source)) if part.is_runtime_array else Formula(source))
    else:
        yield Rule(part, source)


def is_one_number(value: object) -> bool:
    return isinstance(value, Real) or (
        isinstance(value, np.ndarray) and not value.ndim and not value.dtype.names
    )


def _formulas(source: object) -> list[Formula]:
    if isinstance(source, Numbers):
        return source.formulas
    return [source] if isinstance(source, Formula) else []
