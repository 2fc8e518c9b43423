"""Turning a call with NumPy's arguments into one of the package's function."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from metalwgsl.errors import DTypeError
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.numpy_bridge.host import Function, Options
from metalwgsl.tensor.ops.inspection.functions import can_cast, result_type
from metalwgsl.tensor.ops.mathematics.elementary import copyto
from metalwgsl.tensor.scheduling.running import check_out
from metalwgsl.tensor.tensor import Tensor

# These change their first argument, so they run where that is.
IN_PLACE = {"at", "copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask"}
# NumPy's keywords that the standard spells otherwise.
KEYWORDS = {"a_min": "min", "a_max": "max", "newshape": "shape"}
# Choices that change no value, which a function that lacks the keyword can pass over.
HARMLESS = {
    "casting": ("same_kind",),
    "order": ("C", "F", "A", "K"),
    "overwrite_input": (True, False),
    "subok": (True, False),
}
# For each plain annotation, what an argument must have, and what an error calls it.
ANNOTATIONS = {
    "int": ("__index__", "a whole number"),
    "float": ("__float__", "a number"),
    "str": ("isalpha", "a string"),
    "Sequence[int]": ("__iter__", "a sequence of whole numbers"),
    "Sequence[Any]": ("__iter__", "a sequence"),
}


def require_annotated_types(function: Function, arguments: Sequence[Any], options: Options) -> None:
    """After a call has failed in Python's own words, name the argument that is to blame, if one is."""
    signature = inspect.signature(function)
    for name, value in signature.bind(*arguments, **options).arguments.items():
        kinds = str(signature.parameters[name].annotation).split(" | ")
        if "None" in kinds and value is None:
            continue
        rules = [ANNOTATIONS.get(kind, ("__class__", "")) for kind in kinds if kind != "None"]
        if not any(hasattr(value, attribute) for attribute, _ in rules):
            wanted = " or ".join(text for _, text in rules)
            raise DTypeError(f"{function.__name__}: `{name}` is {wanted}, but got {value!r:.60}.") from None


def translated(
    ours: Function, theirs: Function, arguments: Sequence[Any], options: Options
) -> Callable[[], Any] | str:
    """The call of `ours` that does what this call of `theirs` would, or the reason that there is none."""
    given, named = _by_keyword(theirs, arguments, options)
    if isinstance(given[0] if theirs.__name__ in IN_PLACE else named.get("out"), np.ndarray):
        return "writes to a NumPy array here"
    is_ufunc, signature = isinstance(theirs, np.ufunc), _signature(ours)
    if signature is None or (not named and len(given) <= 2):
        return functools.partial(ours, *given, **named)
    for name in [name for name in named if name not in signature.parameters]:
        if isinstance(named[name], str | bool) and named[name] in HARMLESS.get(name, ()):
            del named[name]
    if is_ufunc and "dtype" in named and can_cast(result_type(*given), named["dtype"], "same_kind"):
        dtype = named.pop("dtype")
        given = [asarray(each, dtype) for each in given]
    mask = named.pop("where", True) if is_ufunc else True
    assigns = isinstance(named.get("out"), Tensor) and (mask is not True or "out" not in signature.parameters)
    out = named.pop("out") if assigns else None
    try:
        signature.bind(*given, **named)
    except TypeError as error:
        return f"takes other arguments on the device ({error})"

    def call() -> Any:
        result = ours(*given, **named)
        if out is None:
            return result
        check_out(theirs.__name__, out, result.shape, result.dtype, broadcasts=is_ufunc)
        copyto(out, result, where=mask)
        return out

    return call


@functools.cache
def _signature(function: Function) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except ValueError:  # Older NumPy has none for its functions in C.
        return None


def _by_keyword(
    function: Function, arguments: Sequence[Any], options: Options
) -> tuple[Sequence[Any], dict[str, Any]]:
    """Optional arguments by name, since NumPy and the standard put them in different orders."""
    if isinstance(function, np.ufunc):
        out = arguments[function.nin :] or options.get("out")
        named = {**options, "out": out[0] if isinstance(out, tuple) and len(out) == 1 else out}
        return arguments[: function.nin], {k: v for k, v in named.items() if v is not None}
    signature = _signature(function)
    if signature is None:
        return arguments, dict(options)
    given: list[Any] = []
    named = {}
    for name, value in signature.bind(*arguments, **options).arguments.items():
        parameter = signature.parameters[name]
        if parameter.kind is parameter.VAR_POSITIONAL:
            given += value
        elif parameter.kind is parameter.VAR_KEYWORD:
            named |= value
        elif parameter.default is parameter.empty or parameter.kind is parameter.POSITIONAL_ONLY:
            given.append(value)
        elif value is not None or parameter.default is not None:
            named[KEYWORDS.get(name, name)] = value
    return given, named
