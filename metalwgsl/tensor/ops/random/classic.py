"""NumPy's classic functions, which draw from one hidden generator on each backend."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.backends.selection import resolve
from metalwgsl.pickling import pickled
from metalwgsl.runtime.backend import Backend
from metalwgsl.tensor.ops.elementwise.recording import home_of
from metalwgsl.tensor.ops.random.generator import ON_HOST, Generator
from metalwgsl.tensor.tensor import Tensor
from metalwgsl.wgsl.suggestions import did_you_mean

__all__ = [
    "RandomState", "beta", "binomial", "chisquare", "choice", "dirichlet", "exponential", "gamma",
    "geometric", "gumbel", "laplace", "lognormal", "multinomial", "multivariate_normal", "normal",
    "permutation", "poisson", "rand", "randint", "randn", "random", "random_sample", "seed", "shuffle",
    "standard_exponential", "standard_normal", "standard_t", "uniform",
]  # fmt: skip

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@pickled
class RandomState(Generator):
    """A `Generator` that also has the methods of NumPy's `RandomState`. It takes a seed and `backend=`."""

    def seed(self, seed: Any = None) -> None:
        """Start again from `seed`, which is as for `default_rng`. Graphs that draw from here follow."""
        self._reseed(seed)

    def rand(self, *sides: int) -> Tensor:
        """Uniform values in [0, 1).

        Returns:
            A float32 tensor with those `sides`.
        """
        return self.random(sides)

    def randn(self, *sides: int) -> Tensor:
        """Standard normal values.

        Returns:
            A float32 tensor with those `sides`.
        """
        return self.standard_normal(sides)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: DTypeLike | None = None) -> Tensor:
        """Integers from `low` up to `high`, as `integers` gives them.

        Returns:
            A tensor of shape `size` and that `dtype`.
        """
        return self.integers(low, high, size, dtype)

    random_sample = Generator.random


@functools.cache
def _hidden(backend: Backend) -> RandomState:
    return RandomState(backend=backend)


def missing_name(name: str) -> Any:
    """The `__getattr__` of `mw.random`. NumPy's own functions are not lent, since they ignore `seed`."""
    if name in ON_HOST:
        return getattr(_hidden(resolve(None)), name)
    if name == "SeedSequence":
        return np.random.SeedSequence
    advice = did_you_mean(name, [*__all__, "default_rng"])
    raise AttributeError(f"module 'metalwgsl.random' has no attribute {name!r}.{advice}", name=None)


def _on_hidden(method: Callable[Concatenate[RandomState, Arguments], Result]) -> Callable[Arguments, Result]:
    def function(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        home = home_of(*arguments, *options.values())
        return method(_hidden(resolve(home)), *arguments, **options)

    function.__qualname__ = method.__name__  # Pickle finds it by this.
    return functools.update_wrapper(function, method.__get__(object()), ("__name__", "__doc__"), ())


seed = _on_hidden(RandomState.seed)
rand = _on_hidden(RandomState.rand)
randn = _on_hidden(RandomState.randn)
randint = _on_hidden(RandomState.randint)
random = random_sample = _on_hidden(RandomState.random)
uniform = _on_hidden(RandomState.uniform)
normal = _on_hidden(RandomState.normal)
standard_normal = _on_hidden(RandomState.standard_normal)
choice = _on_hidden(RandomState.choice)
permutation = _on_hidden(RandomState.permutation)
shuffle = _on_hidden(RandomState.shuffle)
lognormal = _on_hidden(RandomState.lognormal)
exponential = _on_hidden(RandomState.exponential)
standard_exponential = _on_hidden(RandomState.standard_exponential)
laplace = _on_hidden(RandomState.laplace)
gumbel = _on_hidden(RandomState.gumbel)
gamma = _on_hidden(RandomState.gamma)
beta = _on_hidden(RandomState.beta)
chisquare = _on_hidden(RandomState.chisquare)
standard_t = _on_hidden(RandomState.standard_t)
binomial = _on_hidden(RandomState.binomial)
poisson = _on_hidden(RandomState.poisson)
geometric = _on_hidden(RandomState.geometric)
dirichlet = _on_hidden(RandomState.dirichlet)
multinomial = _on_hidden(RandomState.multinomial)
multivariate_normal = _on_hidden(RandomState.multivariate_normal)
