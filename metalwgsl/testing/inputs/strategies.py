"""The Hypothesis strategies for a kernel's inputs."""

from __future__ import annotations

import functools
import operator
import weakref
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import astuple
from random import Random
from typing import Any

import hypothesis
import numpy as np
from hypothesis import HealthCheck
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

from metalwgsl.kernel.kernel import Kernel, bound_arguments
from metalwgsl.kernel.module import Module, bound_to
from metalwgsl.runtime.buffer import Buffer
from metalwgsl.testing.inputs.building import build
from metalwgsl.testing.inputs.distributions import Distribution
from metalwgsl.testing.inputs.example import Choices, Example
from metalwgsl.testing.inputs.rules import InputSpace
from metalwgsl.testing.inputs.sizes import SizesArgument
from metalwgsl.wgsl.info import KernelInfo

MAX_SEED = 2**32 - 1
# Hypothesis draws evenly from this many choices. From more, it favours the first.
EVEN_CHOICES = 256

_spaces: weakref.WeakKeyDictionary[st.SearchStrategy[Any], InputSpace] = weakref.WeakKeyDictionary()


def input_space(
    info: KernelInfo, inputs: object, sizes: SizesArgument | None, distribution: Distribution
) -> InputSpace:
    """A result of `kernel_inputs` is taken apart, so that its sizes keep their names and shrink well."""
    if isinstance(inputs, st.SearchStrategy) and (inner := _spaces.get(inputs)) is not None:
        inputs, sizes = inner.inputs, inner.given_sizes if sizes is None else sizes
        distribution = Distribution(*map(operator.or_, astuple(distribution), astuple(inner.distribution)))
    return InputSpace(info, inputs, sizes, distribution)


def with_bound(kernel: Kernel | Module, inputs: object) -> object:
    """What `Module.bind` holds is a fixed input, unless `inputs` has a rule for it."""
    bound = bound_arguments(kernel) if isinstance(kernel, Kernel) else bound_to(kernel)
    if not bound or not isinstance(inputs, Mapping | None):
        return inputs
    values = {name: np.asarray(v) if isinstance(v, Buffer) else v for name, v in bound.items()}
    return {**values, **(inputs or {})}


def examples_in(space: InputSpace, salt: int = 0) -> st.SearchStrategy[Example]:
    """Hypothesis favours certain integers, so `salt` keeps the seeds of different runs apart."""
    lengths = {name: _length_in(table) for name, table in space.sizes.tables.items()}
    sizes = st.fixed_dictionaries(lengths).map(space.sizes.capped)
    seeds, theirs = st.integers(0, MAX_SEED), st.tuples(*space.strategies)

    @st.composite
    def kernel_inputs(draw: st.DrawFn) -> Example:
        drawn, seed = draw(sizes), draw(seeds)
        turn = (seed + sum(drawn.values())) % MAX_SEED
        return build(space, Choices(drawn, seed and seed + salt, turn, strategy_values=draw(theirs)), draw)

    return kernel_inputs()


def simple_values(space: InputSpace) -> list[tuple[Any, ...]]:
    """The simplest value of each of the user's strategies, and the next simplest, for planned examples."""
    settings = hypothesis.settings(max_examples=50, database=None, suppress_health_check=list(HealthCheck))
    pairs = []
    for strategy in space.strategies:
        find = functools.partial(hypothesis.find, strategy, settings=settings, random=Random(0))
        first = second = find(lambda value: True)
        with suppress(NoSuchExample):
            second = find(functools.partial(_differs_from, repr(first)))
        pairs.append((first, second))
    return list(zip(*pairs, strict=True)) or [()]


def _differs_from(text: str, value: object) -> bool:
    return repr(value) != text


def _length_in(table: list[int]) -> st.SearchStrategy[int]:
    """The whole table shrinks a length step by step, and the thinned one reaches the long ones as often."""
    return st.sampled_from(table) | st.sampled_from(table[:: -(-len(table) // EVEN_CHOICES)])


def arguments_in(space: InputSpace) -> st.SearchStrategy[dict[str, Any]]:
    strategy = examples_in(space).map(Example.values)
    _spaces[strategy] = space
    return strategy
