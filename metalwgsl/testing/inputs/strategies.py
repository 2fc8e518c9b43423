"""The Hypothesis strategies for a kernel's inputs."""

from __future__ import annotations

import weakref
from typing import Any

from hypothesis import strategies as st

from metalwgsl.testing.inputs.building import build
from metalwgsl.testing.inputs.distributions import Distribution
from metalwgsl.testing.inputs.example import Choices
from metalwgsl.testing.inputs.rules import InputSpace
from metalwgsl.testing.inputs.sizes import SizesArgument
from metalwgsl.wgsl.info import KernelInfo

MAX_SEED = 2**32 - 1
# Hypothesis draws evenly from this many choices. From more, it favours the first.
EVEN_CHOICES = 256

_spaces: weakref.WeakKeyDictionary[st.SearchStrategy[Any], InputSpace] = weakref.WeakKeyDictionary()


def input_space(
    info: KernelInfo, inputs: object, sizes: SizesArgument | None, exact: bool, special_floats: bool
) -> InputSpace:
    """A result of `kernel_inputs` is taken apart, so that its sizes keep their names and shrink well."""
    if isinstance(inputs, st.SearchStrategy) and (inner := _spaces.get(inputs)) is not None:
        inputs, sizes = inner.inputs, inner.given_sizes if sizes is None else sizes
        exact |= inner.distribution.exact
        special_floats |= inner.distribution.special_floats
    return InputSpace(info, inputs, sizes, Distribution(exact, special_floats))


def choices_in(space: InputSpace) -> st.SearchStrategy[Choices]:
    lengths = {name: _length_in(table) for name, table in space.sizes.tables.items()}
    sizes = st.fixed_dictionaries(lengths).map(space.sizes.capped)
    return st.builds(Choices, sizes, st.integers(0, MAX_SEED), st.tuples(*space.strategies))


def _length_in(table: list[int]) -> st.SearchStrategy[int]:
    """The whole table shrinks a length step by step, and the thinned one reaches the long ones as often."""
    return st.sampled_from(table) | st.sampled_from(table[:: -(-len(table) // EVEN_CHOICES)])


def arguments_in(space: InputSpace) -> st.SearchStrategy[dict[str, Any]]:
    choices = choices_in(space)

    @st.composite
    def kernel_inputs(draw: st.DrawFn) -> dict[str, Any]:
        return build(space, draw(choices), draw).values()

    strategy = kernel_inputs()
    _spaces[strategy] = space
    return strategy
