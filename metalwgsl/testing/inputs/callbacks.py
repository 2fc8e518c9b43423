"""A user's function, whose parameters name the bindings and sizes that it wants."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from metalwgsl.errors import BindingError
from metalwgsl.wgsl.suggestions import did_you_mean

# A parameter of this name gets a dict of the bindings, unless one of them has the name.
ALL_BINDINGS = "inputs"


class Callback:
    def __init__(
        self, function: Callable[..., Any], role: str, bindings: Collection[str], others: Collection[str]
    ) -> None:
        self._function = function
        self._bindings = bindings
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):
            raise BindingError(
                f"{role} must be a function whose parameters name bindings, but got {function!r:.80}."
            ) from None
        known = list(dict.fromkeys([*bindings, *others]))
        self._positional: list[str] = []
        self._keywords: list[str] = []
        for parameter in parameters:
            name = parameter.name
            if parameter.kind == parameter.VAR_KEYWORD:
                self._keywords += [each for each in bindings if each not in self.names]
            elif name in known or name == ALL_BINDINGS:
                by_position = parameter.kind == parameter.POSITIONAL_ONLY
                (self._positional if by_position else self._keywords).append(name)
            elif parameter.default is parameter.empty:
                raise BindingError(
                    f"{role} takes `{name}`, which is no binding or size.{did_you_mean(name, known)} "
                    f"Its parameters can be: {', '.join(known)}."
                )

    @property
    def names(self) -> list[str]:
        return self._positional + self._keywords

    def takes(self, binding: str) -> bool:
        return binding in self.names or any(map(self._means_all, self.names))

    def __call__(self, look_up: Callable[[str], Any]) -> Any:
        __tracebackhide__ = True

        def argument(name: str) -> Any:
            return (
                {each: look_up(each) for each in self._bindings} if self._means_all(name) else look_up(name)
            )

        positional = list(map(argument, self._positional))
        keywords = {name: argument(name) for name in self._keywords}
        with np.errstate(all="ignore"):  # Integers wrap and floats overflow in the kernel too.
            return self._function(*positional, **keywords)

    def _means_all(self, name: str) -> bool:
        return name == ALL_BINDINGS and name not in self._bindings
