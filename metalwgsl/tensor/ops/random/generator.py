"""`Generator`: the distributions, each a line or two of a stream's draws."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from metalwgsl.backends.selection import BackendChoice
from metalwgsl.errors import ShapeError
from metalwgsl.pickling import pickled
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.tensor.dtypes import FLOAT32, INT32, UINT32, DType
from metalwgsl.tensor.layout import Shape
from metalwgsl.tensor.notices import warn
from metalwgsl.tensor.ops.elementwise.functions import add, ceil, clip, exp, log, log1p, multiply, sqrt
from metalwgsl.tensor.ops.manipulation.functions import broadcast_to, stack
from metalwgsl.tensor.ops.random.plans import plan_rejection
from metalwgsl.tensor.ops.random.stream import TOTAL_TOLERANCE, Stream
from metalwgsl.tensor.ops.reductions.softmax import softmax
from metalwgsl.tensor.ops.scans.functions import cumulative_sum
from metalwgsl.tensor.scheduling.running import run
from metalwgsl.tensor.tensor import Tensor
from metalwgsl.wgsl.suggestions import did_you_mean

__all__ = ["Generator", "default_rng"]

# The largest float32 that int32 holds, with room for a Poisson value's spread.
MAX_COUNT = 2e9
# What a parameter of each name must be.
RULES: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "p": ("from 0 to 1", lambda p: (p >= 0) & (p <= 1)),
    **dict.fromkeys(("n", "lam"), (f"from 0 to {MAX_COUNT:g}", lambda n: (n >= 0) & (n <= MAX_COUNT))),
    **dict.fromkeys(("scale", "sigma", "shape", "alpha"), ("at least 0", lambda value: value >= 0)),
    **dict.fromkeys(("a", "b", "df"), ("above 0", lambda value: value > 0)),
}
# NumPy's other distributions. It draws them from a seed that the generator gives.
ON_HOST = {
    "f", "hypergeometric", "logistic", "logseries", "negative_binomial", "noncentral_chisquare",
    "noncentral_f", "pareto", "power", "rayleigh", "standard_cauchy", "standard_gamma", "triangular",
    "vonmises", "wald", "weibull", "zipf",
}  # fmt: skip


@pickled
class Generator(Stream):
    """Random numbers, as NumPy's `Generator` gives them. Make one with `mw.random.default_rng`.

    Every method takes `size`, the shape of its result. Parameters may be arrays that broadcast to it, and
    without it they give the shape. Floats are float32, and counts int32.
    """

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Tensor:
        """Uniform values from `low` to `high`.

        Returns:
            A float32 tensor of shape `size`.
        """
        shape, (low, high) = self._parameters("uniform", size, low=low, high=high)
        return add(self.random(shape) * (high - low), low)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Tensor:
        """Normal values of mean `loc` and deviation `scale`.

        Returns:
            A float32 tensor of shape `size`.
        """
        shape, (loc, scale) = self._parameters("normal", size, loc=loc, scale=scale)
        return add(self.standard_normal(shape) * scale, loc)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Tensor:
        """Values whose logarithms are normal, with that `mean` and deviation `sigma`.

        Returns:
            A float32 tensor of shape `size`.
        """
        shape, (mean, sigma) = self._parameters("lognormal", size, mean=mean, sigma=sigma)
        return exp(self.standard_normal(shape) * sigma + mean)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Tensor:
        """Exponential values of mean `scale`.

        Returns:
            A float32 tensor of shape `size`.
        """
        shape, (scale,) = self._parameters("exponential", size, scale=scale)
        return multiply(self._exponential(shape), scale)

    def standard_exponential(self, size: Any = None) -> Tensor:
        """Exponential values of mean 1.

        Returns:
            A float32 tensor of shape `size`.
        """
        return self._exponential(self._shape("standard_exponential", size))

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Tensor:
        """Laplace values about `loc`, at the mean distance `scale`.

        Returns:
            A float32 tensor of shape `size`.
        """
        shape, (loc, scale) = self._parameters("laplace", size, loc=loc, scale=scale)
        return add((self._exponential(shape) - self._exponential(shape)) * scale, loc)

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Tensor:
        """Gumbel values of mode `loc` and that `scale`.

        Returns:
            A float32 tensor of shape `size`.
        """
        shape, (loc, scale) = self._parameters("gumbel", size, loc=loc, scale=scale)
        return add(log(self._exponential(shape)) * -scale, loc)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Tensor:
        """Gamma values of that `shape` and `scale`.

        Returns:
            A float32 tensor of shape `size`.
        """
        sides, (shape, scale) = self._parameters("gamma", size, shape=shape, scale=scale)
        return multiply(exp(self._rejecting("log_gamma", sides, shape)), scale)

    def beta(self, a: Any, b: Any, size: Any = None) -> Tensor:
        """Beta values of the parameters `a` and `b`.

        Returns:
            A float32 tensor of shape `size`.
        """
        shape, (a, b) = self._parameters("beta", size, a=a, b=b)
        return 1 / (1 + exp(self._rejecting("log_gamma", shape, b) - self._rejecting("log_gamma", shape, a)))

    def chisquare(self, df: Any, size: Any = None) -> Tensor:
        """Chi-squared values of `df` degrees of freedom.

        Returns:
            A float32 tensor of shape `size`.
        """
        shape, (df,) = self._parameters("chisquare", size, df=df)
        return exp(self._rejecting("log_gamma", shape, df / 2)) * 2

    def standard_t(self, df: Any, size: Any = None) -> Tensor:
        """Student's t values of `df` degrees of freedom.

        Returns:
            A float32 tensor of shape `size`.
        """
        shape, (df,) = self._parameters("standard_t", size, df=df)
        return self.standard_normal(shape) / sqrt(self.chisquare(df, shape) / df)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Tensor:
        """Successes in `n` trials of chance `p`.

        Returns:
            An int32 tensor of shape `size`.
        """
        shape, (_, p) = self._parameters("binomial", size, n=n, p=p)
        return self._rejecting("binomial", shape, p, trials=self._spread(n, shape, INT32))

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Tensor:
        """Poisson counts of mean `lam`.

        Returns:
            An int32 tensor of shape `size`.
        """
        shape, (lam,) = self._parameters("poisson", size, lam=lam)
        return self._rejecting("poisson", shape, lam)

    def geometric(self, p: Any, size: Any = None) -> Tensor:
        """Trials of chance `p` up to and including the first success.

        Returns:
            An int32 tensor of shape `size`.
        """
        self._require("geometric", isinstance(p, DeviceArray) or np.not_equal(p, 0), "`p` must be above 0")
        shape, (p,) = self._parameters("geometric", size, p=p)
        trials = ceil(self._exponential(shape) / -log1p(-self._operand(p, FLOAT32)))
        return clip(trials, 1, MAX_COUNT).astype(INT32)

    def dirichlet(self, alpha: Any, size: Any = None) -> Tensor:
        """Rows that sum to 1, with the concentrations `alpha`.

        Returns:
            A float32 tensor with a row for each element of the shape `size`.
        """
        shape = (*self._shape("dirichlet", size), *np.shape(alpha))
        _, (alpha,) = self._parameters("dirichlet", shape, alpha=alpha)
        return softmax(self._rejecting("log_gamma", shape, alpha))

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Tensor:
        """Rows that count `n` trials among outcomes of chances `pvals`.

        Returns:
            An int32 tensor with a row for each element of the shape `size`.
        """
        chances = self._operand(pvals, FLOAT32)
        if not chances.ndim or not chances.size:
            raise ShapeError(f"multinomial: `pvals` is a list of chances, but its shape is {chances.shape}.")
        shape, _ = self._parameters("multinomial", size, n=n, pvals=chances[..., 0])
        valid = (chances >= 0).all() & (chances[..., :-1].sum(axis=-1) <= 1 + TOTAL_TOLERANCE)
        self._require("multinomial", valid, "`pvals` must sum to 1, with none negative or NaN")
        before = cumulative_sum(chances, axis=-1, include_initial=True)[..., :-1]
        shares = clip(chances / clip(1 - before, 2.0**-24), 0, 1)  # of the trials that are left
        left, counts = self._spread(n, shape, INT32), []
        for outcome in range(chances.shape[-1] - 1):
            counts.append(self._rejecting("binomial", shape, shares[..., outcome], trials=left))
            left = left - counts[-1]
        return stack([*counts, left], axis=-1)

    def multivariate_normal(self, mean: Any, cov: Any, size: Any = None) -> Tensor:
        """Normal rows with that `mean` and the covariance `cov`, which is factorised on the host.

        Returns:
            A float32 tensor with a row for each element of the shape `size`.
        """
        centre, spread = self._operand(mean, FLOAT32), np.asarray(cov, float)
        if centre.ndim != 1 or spread.shape != centre.shape * 2:
            raise ShapeError(
                f"multivariate_normal takes a vector and a matrix as long and wide, but got shapes "
                f"{centre.shape} and {spread.shape}."
            )
        variances, directions = np.linalg.eigh(spread)
        slack = TOTAL_TOLERANCE * abs(variances).max(initial=0)
        valid = (variances >= -slack) & (abs(spread - spread.T) <= slack)
        self._require("multivariate_normal", valid, "`cov` must be symmetric, with no negative eigenvalue")
        factor = self._operand((directions * np.sqrt(variances.clip(0))).T, FLOAT32)
        return (
            self.standard_normal((*self._shape("multivariate_normal", size), len(spread))) @ factor + centre
        )

    def __getattr__(self, name: str) -> Callable[..., Tensor]:
        if name not in ON_HOST:
            known = [each for each in dir(self) if not each.startswith("_")]
            raise AttributeError(f"A generator has no {name!r}.{did_you_mean(name, known)}", name=None)

        def draw(*arguments: Any, **options: Any) -> Tensor:
            warn(f"{name} has no counterpart on the device, so NumPy draws it.")
            source = np.random.default_rng(self._draw((4,), UINT32, "bits").numpy())
            values = np.asarray(getattr(source, name)(*arguments, **options))
            narrow = INT32 if values.max(initial=0) <= MAX_COUNT else None
            return self._operand(values, FLOAT32 if values.dtype.kind == "f" else narrow)

        return draw

    def _parameters(self, operation: str, size: Any, **given: Any) -> tuple[Shape, list[Any]]:
        """The result's shape, and each parameter as a number or a float32 tensor. Host ones are checked."""
        shape, taken = self._shape(operation, size, *given.values()), []
        for name, value in given.items():
            if not isinstance(value, DeviceArray):
                value = np.asarray(value, float)
                if name in RULES:
                    rule, holds = RULES[name]
                    self._require(operation, holds(value), f"`{name}` must be {rule}")
            is_number = isinstance(value, np.ndarray) and not value.ndim
            taken.append(float(value) if is_number else self._operand(value, FLOAT32))
        return shape, taken

    def _spread(self, parameter: Any, shape: Shape, dtype: DType) -> Tensor:
        return broadcast_to(self._operand(parameter, dtype), shape).copy()

    def _rejecting(self, kind: str, shape: Shape, parameter: Any, **trials: Any) -> Tensor:
        parameters = self._spread(parameter, shape, FLOAT32)
        return run(plan_rejection, kind, state=self._state, parameters=parameters, **trials)[0]


def default_rng(seed: Any = None, *, backend: BackendChoice = None) -> Generator:
    """A generator whose state is on the device, so that each replay of a graph draws new numbers.

    Args:
        seed: A whole number, a list of them or a NumPy `SeedSequence`. None takes a fresh one,
            and a Generator is returned as it is. The numbers differ from NumPy's for the same seed.
        backend: Where it draws.

    Returns:
        A `Generator`.

    >>> rng = mw.random.default_rng(7)
    >>> sorted(rng.permutation(4).tolist())
    [0, 1, 2, 3]
    """
    return seed if isinstance(seed, Generator) else Generator(seed, backend=backend)
