"""The front door. It imports without Hypothesis, and says how to get it when that is needed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from metalwgsl.backends.selection import BackendChoice
from metalwgsl.errors import DispatchError, UnsupportedError
from metalwgsl.kernel.grids import GridArgument
from metalwgsl.kernel.kernel import Kernel
from metalwgsl.testing.inputs.sizes import SizesArgument

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

DEFAULT_EXAMPLES = 100
DEFAULT_TIMEOUT = 30.0


class MissingExtra(UnsupportedError, ImportError):
    """Hypothesis is not installed."""


def check_kernel(
    kernel: Kernel,
    reference: Callable[..., Any] | None = None,
    *,
    inputs: Mapping[str, Any] | SearchStrategy[Any] | None = None,
    sizes: SizesArgument | None = None,
    grid: GridArgument | str | Callable[..., GridArgument] = None,
    exact: bool = False,
    special_floats: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    backends: BackendChoice | Sequence[BackendChoice] = None,
    sanitize: bool = True,
    repeatable: bool = True,
    allow_unwritten: bool | Iterable[str] = False,
    max_examples: int = DEFAULT_EXAMPLES,
    seed: int | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
) -> None:
    """Run a kernel on many inputs, and raise KernelMismatch with the smallest one that shows a fault.

    `reference` names the bindings that it wants and returns the outputs: `lambda x: {"y": x * 2}`. With or
    without it, the sanitizer must be clean, a second run must give the same result, the `backends` must
    agree, and every element of an output must be written.

    `inputs`, `sizes`, `exact` and `special_floats` are as for `kernel_inputs`. `grid` is a grid, a formula
    of sizes, or a function of bindings and sizes. `timeout` is in seconds, for each launch.
    """
    __tracebackhide__ = True
    _require(kernel, "check_kernel")
    from metalwgsl.testing.trial import Trial

    Trial(
        kernel,
        reference,
        inputs=inputs,
        sizes=sizes,
        grid=grid,
        exact=exact,
        special_floats=special_floats,
        rtol=rtol,
        atol=atol,
        backends=backends,
        sanitize=sanitize,
        repeatable=repeatable,
        allow_unwritten=allow_unwritten,
        max_examples=max_examples,
        seed=seed,
        timeout=timeout,
    ).run()


def kernel_inputs(
    kernel: Kernel,
    inputs: Mapping[str, Any] | SearchStrategy[Any] | None = None,
    *,
    sizes: SizesArgument | None = None,
    exact: bool = False,
    special_floats: bool = False,
) -> SearchStrategy[dict[str, Any]]:
    """A Hypothesis strategy for the arguments of a kernel, by binding name.

    Runtime-sized arrays share the length `n`. An entry of `inputs` is for a binding or a field such as
    "params.n": a value, a strategy, `numbers(...)`, a function of other bindings and sizes, or a formula of
    sizes such as "m, k", which is the shape of a runtime-sized array and the value of anything else.
    `sizes` gives a size its values. `exact` draws small whole numbers, and `special_floats` adds NaN,
    infinities and subnormals.
    """
    _require(kernel, "kernel_inputs")
    from metalwgsl.testing.inputs.strategies import arguments_in, input_space

    return arguments_in(input_space(kernel.info, inputs, sizes, exact, special_floats))


def require_hypothesis(user: str) -> None:
    try:
        import hypothesis  # noqa: F401
    except ImportError:
        raise MissingExtra(
            f'{user} needs Hypothesis. Install it with: pip install "metalwgsl[testing]"'
        ) from None


def _require(kernel: object, user: str) -> None:
    require_hypothesis(user)
    if not isinstance(kernel, Kernel):
        raise DispatchError(f"{user} takes a Kernel first, not {type(kernel).__name__}. Try mw.load(path).")
