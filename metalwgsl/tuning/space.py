"""The variants of a kernel that some overrides and defines span."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from metalwgsl.errors import CompileError
from metalwgsl.kernel.kernel import Kernel, definition_of, variant
from metalwgsl.runtime.backend import Backend
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.syntax import tree

Choices = dict[str, object]


class Space:
    """A name is an override if the kernel declares one so, and otherwise a define."""

    def __init__(self, kernel: Kernel, options: Mapping[str, Iterable[object]]) -> None:
        if not isinstance(options, Mapping) or not options:
            raise CompileError(
                f'autotune takes the values to try by name, as in {{"WG": [64, 128]}}, '
                f"but got {options!r:.80}."
            )
        self.kernel = kernel
        self.options = {name: _listed(name, values) for name, values in options.items()}
        self.combinations: list[Choices] = [
            dict(zip(self.options, values, strict=True))
            for values in itertools.product(*self.options.values())
        ]
        self._defines = [name for name in self.options if name not in kernel.info.overrides]

    def present_choices(self) -> Choices | None:
        """What the kernel was loaded with. None if its own text sets one of the defines."""
        definition = definition_of(self.kernel)
        known = definition.defines | {
            name: override.value for name, override in definition.info.overrides.items()
        }
        return {name: known[name] for name in self.options} if known.keys() >= self.options.keys() else None

    def variant(self, choices: Choices, backend: Backend) -> Kernel:
        defines = {name: choices[name] for name in self._defines}
        overrides = {name: value for name, value in choices.items() if name not in defines}
        return variant(self.kernel, backend, overrides, defines)

    def check_defines(self) -> None:
        """Refuse a define that changes nothing, which is most likely misspelled."""
        definition = definition_of(self.kernel)
        for name in self._defines:
            declared = definition.program.module.by_name.get(name)
            # Only a placeholder, as in `const N = {{N}};`, lets a define set a const of its own name.
            if isinstance(declared, tree.Const) and self._text({name: name}) == definition.source.text:
                message = f"`{name}` is a const. To tune it, declare it with `override`."
                raise definition.source.error(declared.name_start, message)
            if not any(self._matters(name, choices) for choices in self.combinations):
                raise CompileError(
                    f"{definition.source.name}: `{name}` is not an override, "
                    "and as a define it changes nothing."
                    f"{did_you_mean(name, [*definition.info.overrides, *definition.defines])} "
                    f"If the file defines it, put that under `#ifndef {name}`.",
                    definition.source.name,
                )

    def _matters(self, name: str, choices: Choices) -> bool:
        defines = {each: choices[each] for each in self._defines}
        return any(self._text(defines) != self._text(defines | {name: other}) for other in (0, 1, name + "_"))

    def _text(self, defines: Choices) -> str | None:
        try:
            return definition_of(self.kernel).source_with(defines).text
        except CompileError:
            return None


def spell(choices: Choices) -> str:
    return " ".join(f"{name}={value}" for name, value in choices.items())


def _listed(name: object, values: Any) -> list[object]:
    listed = list(values) if np.iterable(values) and not isinstance(values, str | bytes | Mapping) else []
    if not isinstance(name, str) or not name.isidentifier() or not listed:
        raise CompileError(
            f'autotune takes a name and a list of values, as in {{"WG": [64, 128]}}, '
            f"but got {name!r}: {values!r:.80}."
        )
    plain = [value.item() if isinstance(value, np.generic) else value for value in listed]
    return list({repr(value): value for value in plain}.values())
