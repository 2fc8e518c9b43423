"""The front door. It imports without Hypothesis, and says how to get it when that is needed."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from metalwgsl.backends.selection import BackendChoice
from metalwgsl.errors import DispatchError, UnsupportedError
from metalwgsl.kernel.grids import GridArgument
from metalwgsl.kernel.kernel import Kernel
from metalwgsl.kernel.module import Module
from metalwgsl.testing.inputs.distributions import Distribution
from metalwgsl.testing.inputs.sizes import SizesArgument

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

DEFAULT_TIMEOUT = 30.0


class MissingExtra(UnsupportedError, ImportError):
    """Hypothesis is not installed."""


def check_kernel(
    kernel: Kernel | Module,
    reference: Callable[..., Any] | None = None,
    *,
    run: Callable[..., object] | None = None,
    inputs: Mapping[str, Any] | SearchStrategy[Any] | None = None,
    sizes: SizesArgument | None = None,
    grid: GridArgument | str | Callable[..., GridArgument] = None,
    exact: bool = False,
    special_floats: bool = False,
    extreme_floats: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    backends: BackendChoice | Sequence[BackendChoice] = None,
    sanitize: bool = True,
    ignore: str | Iterable[str] = (),
    subgroup_sizes: int | Iterable[int] | None = None,
    repeatable: bool = True,
    allow_unwritten: bool | Iterable[str] = False,
    max_examples: int | None = None,
    seed: int | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
) -> None:
    """Run a kernel on many inputs, and raise KernelMismatch with the smallest one that shows a fault.

    With or without a reference, the sanitizer must be clean, a second run must give the same result, the
    backends must agree, and every element of an output must be written. After a pass, what was and was not
    tried is logged at the level INFO, as "metalwgsl.testing".

    Args:
        kernel: A Kernel, or a Module.
        reference: A function that names the bindings that it wants, and returns the outputs by name, as in
            `lambda x: {"y": x * 2}`.
        run: For a Module, a function that launches its entry points, as in `lambda m, n: m.count(n)`. It
            takes the module with the inputs bound, and then any sizes and bindings that it names.
        inputs: Rules for the bindings, as for `kernel_inputs`.
        sizes: The values of named sizes, as for `kernel_inputs`. A size that is left out also gets a few
            long values, up to 70,001.
        grid: A grid, a formula of sizes that counts threads, or a function of bindings and sizes.
        exact: Draw small whole numbers, and allow no error.
        special_floats: Also draw NaN, infinities and subnormals.
        extreme_floats: Draw very large and very small finite floats.
        rtol: The relative tolerance for floats. The default follows their type.
        atol: The absolute tolerance for floats. The default follows their type and the example.
        backends: Where to run. The default is the kernel's own backend.
        sanitize: Whether to run on the interpreter too: under the sanitizer, with other subgroup sizes, and
            in other orders.
        ignore: Findings of the sanitizer to let pass, by kind or by kind and line, as in `["race:42"]`. It
            also takes "subgroup-size", "order" and "interpreter".
        subgroup_sizes: The sizes that the kernel must be right for. The default is 4 to 128.
        repeatable: Whether a second run must give the same values.
        allow_unwritten: The outputs that may have gaps, or True for all.
        max_examples: How many examples to try. The default is that of Hypothesis's profile, usually 100.
        seed: Repeats the examples of an earlier run.
        timeout: Seconds for each launch, or None for no limit.

    Returns:
        None, if every example passed.
    """
    __tracebackhide__ = True
    _require(kernel, "check_kernel")
    from metalwgsl.testing.trial import Trial

    trial = Trial(
        kernel,
        reference,
        run=run,
        inputs=inputs,
        sizes=sizes,
        grid=grid,
        distribution=Distribution(exact, special_floats, extreme_floats),
        rtol=rtol,
        atol=atol,
        backends=backends,
        sanitize=sanitize,
        ignore=ignore,
        subgroup_sizes=subgroup_sizes,
        repeatable=repeatable,
        allow_unwritten=allow_unwritten,
        max_examples=max_examples,
        seed=seed,
        timeout=timeout,
    )
    passed = trial.run()
    message = "`%s` passed %d examples with seed=%d.\n%s"
    logging.getLogger("metalwgsl.testing").info(message, trial.name, passed.examples, trial.seed, passed)


def kernel_inputs(
    kernel: Kernel | Module,
    inputs: Mapping[str, Any] | SearchStrategy[Any] | None = None,
    *,
    sizes: SizesArgument | None = None,
    exact: bool = False,
    special_floats: bool = False,
    extreme_floats: bool = False,
) -> SearchStrategy[dict[str, Any]]:
    """A Hypothesis strategy for the arguments of a kernel, by binding name.

    Args:
        kernel: A Kernel, or a Module.
        inputs: Rules by binding, or by field such as "params.n". A rule is a value, a strategy,
            `numbers(...)`, a function of other bindings and sizes, or a formula of sizes such as "m, k",
            which is the shape of a runtime-sized array and the value of anything else. Runtime-sized arrays
            that have no shape share the length `n`.
        sizes: The values of named sizes: a range, a list or one number for each.
        exact: Draw small whole numbers.
        special_floats: Also draw NaN, infinities and subnormals.
        extreme_floats: Draw very large and very small finite floats.

    Returns:
        A strategy for dicts that the kernel takes as keyword arguments.
    """
    _require(kernel, "kernel_inputs")
    from metalwgsl.testing.checking.passes import kernels_of, merged_info
    from metalwgsl.testing.inputs.strategies import arguments_in, input_space, with_bound

    distribution = Distribution(exact, special_floats, extreme_floats)
    info = kernel.info if isinstance(kernel, Kernel) else merged_info(kernels_of(kernel))
    return arguments_in(input_space(info, with_bound(kernel, inputs), sizes, distribution))


def require_hypothesis(user: str) -> None:
    try:
        import hypothesis  # noqa: F401
    except ImportError:
        raise MissingExtra(
            f'{user} needs Hypothesis. Install it with: pip install "metalwgsl[testing]"'
        ) from None


def _require(kernel: object, user: str) -> None:
    require_hypothesis(user)
    if not isinstance(kernel, Kernel | Module):
        raise DispatchError(
            f"{user} takes a Kernel first, or a Module, not {type(kernel).__name__}. Try mw.load(path)."
        )
