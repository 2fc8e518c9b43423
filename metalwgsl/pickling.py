"""The pickle format, which outlasts the package's private layout.

Version 2 names one function, `restore`, with the version and a kind from `HOMES`. An object's state is its
attributes by name, so a new attribute needs a default. Version 1 named the modules of release 0.1.0, and
those that are gone are served here.
"""

from __future__ import annotations

import copyreg
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeVar

from metalwgsl.errors import UnsupportedError

Class = TypeVar("Class", bound=type)

FORMAT_VERSION = 2
# The module that has each private kind. A kind that is not here is public.
HOMES = {
    **dict.fromkeys(["Source", "Piece"], "wgsl.source"),
    **dict.fromkeys(["Binding", "Override"], "wgsl.info"),
    **dict.fromkeys(["Scalar", "Vector", "Matrix", "Atomic", "Array", "Member", "Struct"], "wgsl.types"),
    **dict.fromkeys(["RawBuffer", "Handle", "TextureType", "SamplerType"], "wgsl.types"),
    **dict.fromkeys(["Finding", "KernelMismatch", "check_kernel", "kernel_inputs"], "testing"),
    **dict.fromkeys(["numbers", "sanitize"], "testing"),
    **dict.fromkeys(["Translation", "translate"], "msl"),
    "Block": "dask",
    "TunedKernel": "tuning.autotune",
    "NoAdapterError": "backends.choosing",
    "DispatchTimeoutError": "runtime.waiting",
    "IndexRangeError": "tensor.ops.gathers.indices",
    **dict.fromkeys(["Generator", "RandomState"], "random"),
    **{f"Unique{name}Result": "tensor.ops.searches.sets" for name in ("All", "Counts", "Inverse")},
}
VERSION_1_MODULES = """
    backends.buffer backends.capabilities backends.pipeline backends.waiting kernel.tuning
    kernel.tuning.autotune tensor.creation tensor.manipulation tensor.random tensor.elementwise
    tensor.elementwise.functions tensor.elementwise.fusion tensor.gathers tensor.gathers.functions
    tensor.products tensor.products.functions tensor.reductions tensor.reductions.functions
    tensor.reductions.softmax tensor.scans tensor.scans.functions tensor.sorts tensor.sorts.functions
    tensor.bandwidth tensor.planner tensor.planning tensor.planning.access tensor.planning.dispatch
    testing.distributions testing.sanitizer
"""


def restore(version: int, kind: str, *arguments: object) -> Any:
    """An instance of a class, whose state the pickle goes on to set, or the result of a function."""
    if version > FORMAT_VERSION:
        raise UnsupportedError(
            f"This pickle has format version {version}, and this metalwgsl reads up to {FORMAT_VERSION}. "
            "Upgrade metalwgsl."
        )
    found = find(kind)
    return found.__new__(found, *arguments) if isinstance(found, type) else found(*arguments)


def restored_by(kind: str, *arguments: object) -> tuple[Callable[..., Any], tuple[object, ...]]:
    """What a `__reduce__` gives to have a public function rebuild its object."""
    return restore, (FORMAT_VERSION, kind, *arguments)


def pickled(cls: Class) -> Class:
    """Pickle the instances of this class through `restore`. Those of its subclasses pickle as usual."""

    def reduce(instance: Any) -> Any:
        _, (_, *arguments), *state = instance.__reduce_ex__(2)
        return *restored_by(cls.__name__, *arguments), *state

    copyreg.pickle(cls, reduce)
    return cls


def find(kind: str) -> Any:
    if kind.startswith("_"):
        raise AttributeError(kind)
    return getattr(import_module(".".join(filter(None, ["metalwgsl", HOMES.get(kind)]))), kind)


def moved_away(*kinds: str) -> Callable[[str], Any]:
    """The `__getattr__` for a module that is still there, but has lost names that version 1 found in it."""

    def find_moved(kind: str) -> Any:
        if kind not in kinds:
            raise AttributeError(kind)
        return find(kind)

    return find_moved


class Version1Finder:
    """It comes last on the import path, so it sees only the modules that do not exist."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package == "metalwgsl" and module in VERSION_1_MODULES.split():
            return ModuleSpec(name, cls, is_package=True)  # type: ignore[arg-type]
        return None

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        vars(module)["__getattr__"] = find


def open_version_1() -> None:
    sys.meta_path.append(Version1Finder)
