"""Compiling an entry point with no inputs, and finding what would not port."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Iterator
from contextlib import suppress

from metalwgsl.cli.kernel_file import KernelFile
from metalwgsl.cli.options import DeviceFlags
from metalwgsl.errors import GpuWarning, UnsupportedError
from metalwgsl.kernel.kernel import definition_of
from metalwgsl.msl.limits import refuse_what_metal_lacks
from metalwgsl.runtime.capabilities import Limits
from metalwgsl.runtime.fit_checks import WITHOUT_FEATURE, limit_errors
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.semantics import MissingOverride, Semantics
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.parser import parse

# The missing feature is reported, so its limit of zero need not be.
PORTABLE_LIMITS = dataclasses.replace(Limits(), max_immediate_size=64)


def with_own_overrides(file: KernelFile) -> KernelFile:
    """One --set serves many files, of which only some declare its override."""
    declared = {each.name for each in _declared_overrides(file)}
    own = tuple(flag for flag in file.flags.overrides if flag.partition("=")[0].strip() in declared)
    return KernelFile(dataclasses.replace(file.flags, overrides=own), file.text)


def check_entry(file: KernelFile, device: DeviceFlags) -> list[str]:
    """Raises if the entry point does not compile, and returns the warnings."""
    found = _assume_overrides(file)
    kernel = file.kernel()
    program = definition_of(kernel).program
    program.check()
    gpu = device.open()
    # A fault of this machine's driver is none of the kernel's, and must not fail --strict.
    with warnings.catch_warnings(action="ignore", category=GpuWarning):
        try:
            definition_of(kernel).compile_on(gpu)
        except UnsupportedError as error:
            found.append(f"{file.path}: `{file.entry}` was type-checked, but not compiled. {error}")
    return found + list(_portability(program))


def check_library(file: KernelFile) -> None:
    """Type-check a file that has no entry point."""
    module = parse(file.source)
    semantics = Semantics(file.source, module)
    semantics.check_module()
    for declaration in module.ordered:
        if isinstance(declaration, tree.Function):
            with suppress(UnsupportedError, MissingOverride):
                semantics.check_function(declaration)


def _declared_overrides(file: KernelFile) -> list[tree.Override]:
    return [each for each in parse(file.source).declarations if isinstance(each, tree.Override)]


def _assume_overrides(file: KernelFile) -> list[str]:
    """An override with no default is an input, so any value must do."""
    required = [each.name for each in _declared_overrides(file) if not each.initializer]
    unset = [name for name in required if name not in file.overrides]
    file.overrides.update(dict.fromkeys(unset, 1))
    return [
        f"{file.path}: the override `{name}` has no default, so 1 was assumed. Add --set." for name in unset
    ]


def _portability(program: Program) -> Iterator[str]:
    info, source = program.info, program.source
    for error in limit_errors(program, PORTABLE_LIMITS, owner="WebGPU's default"):
        yield str(error).partition("\n")[0]
    subject = f"{source.name}:{source.locate(program.entry.start).line}: `{info.entry_point}`"
    for feature in sorted(info.features):
        way_out = WITHOUT_FEATURE.get(feature, "do without it")
        yield f"{subject} needs the optional feature `{feature}`. To run on every adapter, {way_out}."
    handles = [binding for binding in info.bindings.values() if binding.used and binding.space == "handle"]
    for binding in handles:
        yield f"{binding.file}:{binding.line}: `{binding.name}` is {binding.type}, which cannot be bound."
    if not handles:
        try:
            refuse_what_metal_lacks(program)
        except UnsupportedError as error:
            yield str(error)
