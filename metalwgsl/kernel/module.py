"""A source with several entry points, which share bindings."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from metalwgsl.backends.selection import BackendChoice, resolve
from metalwgsl.errors import BindingError, UnsupportedError, compiling
from metalwgsl.kernel.definition import Definition, PathArgument, Recipe, recipe_for
from metalwgsl.kernel.kernel import Kernel, kernel_of
from metalwgsl.kernel.textures.texture import Texture
from metalwgsl.pickling import pickled
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.buffer import Buffer
from metalwgsl.wgsl.reflect.entry_point import choose_entry
from metalwgsl.wgsl.reflect.program import compute_entry_points
from metalwgsl.wgsl.semantics import MissingOverride
from metalwgsl.wgsl.source import text_and_path
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.parser import parse


@pickled
class Module:
    """All the compute entry points of one source. `module.name` and `module["name"]` give each as a Kernel.

    The source is parsed and checked once. An entry point is compiled at its first launch.

    Args:
        source: WGSL text as a str, or a file as a Path.
        overrides: Values for `override` declarations, by name. Each goes to the entry points that use it.
        defines: Values for the preprocessor, by name.
        include_dirs: Folders to search for included files and imported modules.
        prelude: Files whose text comes before the source.
        backend: Where it runs. By default that is where its device arguments are, or the default backend.
        debug: Whether to run its `//! print` and `//! assert` comments.
    """

    def __init__(
        self,
        source: str | os.PathLike[str],
        *,
        overrides: Mapping[str, object] | None = None,
        defines: Mapping[str, object] | None = None,
        include_dirs: Iterable[PathArgument] = (),
        prelude: Iterable[PathArgument] = (),
        backend: BackendChoice = None,
        debug: bool = False,
    ) -> None:
        text, path = text_and_path(source, "Module")
        recipe = recipe_for(text, path, overrides, defines, include_dirs, prelude, debug)
        self._passes = _Passes(recipe, backend)
        self._bound: dict[str, object] = {}
        self._kernels: dict[str, Kernel] = {}

    @property
    def entry_points(self) -> list[str]:
        """The names of its `@compute` functions, in the order of the source."""
        return list(self._passes.names)

    def bind(self, /, **arguments: object) -> Module:
        """Hold resources and values for all the entry points. Each takes those that it uses.

        A call's own arguments come on top of these, and so do those of a later `bind`.

        Args:
            **arguments: What a call would take, by the name of its binding.

        Returns:
            A new Module. This one is unchanged.
        """
        for name in arguments:
            self._passes.check_binding(name)
        return self._with(self._passes, self._bound | arguments)

    def buffer(self, name: str, data: object = None) -> Buffer:
        """As `Kernel.buffer`.

        Args:
            name: The binding.
            data: What a call would take for it, or a count of zeroed elements.

        Returns:
            A Buffer that every entry point takes for that binding.
        """
        self._passes.check_binding(name)
        return self._passes.any_kernel().buffer(name, data)

    def texture(self, name: str, data: object, *, format: str | None = None, mip_levels: int = 1) -> Texture:
        """As `Kernel.texture`.

        Args:
            name: The binding.
            data: A size as a tuple, such as (width, height), or an array.
            format: For a sampled texture, whose binding names none.
            mip_levels: How many levels it has.

        Returns:
            A Texture that every entry point takes for that binding.
        """
        self._passes.check_binding(name)
        return self._passes.any_kernel().texture(name, data, format=format, mip_levels=mip_levels)

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._kernels:
            definition = self._passes.definition(name)
            bindings = definition.info.bindings
            used = {key: value for key, value in self._bound.items() if bindings[key].used}
            self._kernels[name] = kernel_of(definition, bound=used)
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        passes = vars(self).get("_passes")  # It is missing while a pickle is being opened.
        if passes is None or name not in passes.names:
            names = () if passes is None else passes.names
            advice = f"{did_you_mean(name, names)} It has: {', '.join(names)}."
            raise AttributeError(f"This Module has no entry point `{name}`.{advice}")
        kernel = vars(self)[name] = self[name]
        return kernel

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._passes.names})

    def __iter__(self) -> Iterator[str]:
        return iter(self._passes.names)

    def __len__(self) -> int:
        return len(self._passes.names)

    def __repr__(self) -> str:
        bound = f", bound={list(self._bound)}" if self._bound else ""
        return f"Module({self._passes.recipe.source.name}, {self.entry_points}{bound})"

    def __getstate__(self) -> dict[str, Any]:
        """It pickles by source, as a Kernel does, with what is bound to it."""
        return {"recipe": self._passes.recipe._asdict(), "bound": self._bound}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._passes, self._bound, self._kernels = (
            _Passes(Recipe(**state["recipe"]), None),
            state["bound"],
            {},
        )

    def _with(self, passes: _Passes, bound: dict[str, object]) -> Module:
        other = Module.__new__(Module)
        other._passes, other._bound, other._kernels = passes, bound, {}
        return other


class _Passes:
    """The entry points of a source. All the Modules that `bind` makes from one share them."""

    def __init__(self, recipe: Recipe, backend: BackendChoice) -> None:
        self.recipe = recipe
        self._backend = None if backend is None else resolve(backend)
        self._definitions: dict[str, Definition] = {}
        with compiling(recipe.source.name):
            self._tree = parse(recipe.source)
            self.names = compute_entry_points(recipe.source)
            if not self.names:
                choose_entry(recipe.source, self._tree, None)
            for name in self.names:
                # These stop one entry point and not the others, so they are raised when it is asked for.
                with suppress(MissingOverride, UnsupportedError):
                    self.definition(name).program.check()

    def any_kernel(self) -> Kernel:
        """Each entry point reflects every binding."""
        return kernel_of(self.definition(next(iter(self._definitions or self.names))))

    def check_binding(self, name: str) -> None:
        bindings = self.any_kernel().info.bindings
        if name in bindings:
            return
        if isinstance(self._tree.by_name.get(name), tree.Override):
            advice = f" It is an override: pass overrides={{{name!r}: ...}} when you make the Module."
        else:
            advice = f"{did_you_mean(str(name), bindings)} Its bindings are: {', '.join(bindings) or 'none'}."
        raise BindingError(f"{self.recipe.source.name}: no entry point has a binding `{name}`.{advice}")

    def definition(self, name: str) -> Definition:
        if name not in self._definitions:
            self._definitions[name] = Definition(
                entry_point=name, backend=self._backend, **self.recipe._asdict()
            )
        return self._definitions[name]


def recipe_of(module: Module) -> Recipe:
    return module._passes.recipe


def module_variant(module: Module, backend: BackendChoice, debug: bool | None = None) -> Module:
    """The same source on another backend, with nothing bound."""
    recipe = recipe_of(module)
    return module._with(_Passes(recipe if debug is None else recipe._replace(debug=debug), backend), {})


def backend_of(module: Module) -> Backend | None:
    """The backend that the user chose for it, if any."""
    return module._passes._backend


def bound_to(module: Module) -> Mapping[str, object]:
    return module._bound
