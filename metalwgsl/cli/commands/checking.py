"""Compiling an entry point with no inputs, and finding what would not port."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Iterator

from metalwgsl.cli.kernel_file import KernelFile
from metalwgsl.cli.options import DeviceFlags
from metalwgsl.errors import GpuWarning, UnsupportedError
from metalwgsl.kernel.kernel import definition_of
from metalwgsl.msl.limits import refuse_what_metal_lacks
from metalwgsl.runtime.capabilities import Limits
from metalwgsl.runtime.fit_checks import WITHOUT_FEATURE, limit_errors
from metalwgsl.wgsl.conformance.verdict import describe, module_lapses, refuse_fragment_code
from metalwgsl.wgsl.reflect.overrides import checked_overrides
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.semantics import Semantics
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.attributes import STAGES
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
    refuse_fragment_code(program.source, program.nodes)
    gpu = device.open()
    # A fault of this machine's driver is none of the kernel's, and must not fail --strict.
    with warnings.catch_warnings(action="ignore", category=GpuWarning):
        try:
            definition_of(kernel).compile_on(gpu)
        except UnsupportedError as error:
            found.append(f"{file.path}: `{file.entry}` was type-checked, but not compiled. {error}")
    return found + list(_portability(program))


def check_module(file: KernelFile) -> list[str]:
    """Type-check all of a file, as a browser does. Raises on an error, and returns the lapses."""
    given = {**dict.fromkeys(_required_overrides(file), 1), **file.overrides}
    module = parse(file.source)
    semantics = Semantics(file.source, module, checked_overrides(Semantics(file.source, module), given))
    return [describe(file.source, lapse) for lapse in module_lapses(semantics)]


def unchecked(file: KernelFile) -> Iterator[str]:
    """What `check` passes over in a file."""
    for function in parse(file.source).declarations:
        for stage in filter(function.attribute, set(STAGES) - {"compute"}):
            place = file.source.locate(function.name_start)
            yield (
                f"{place.file}:{place.line}: `{function.name}` is a {stage} function. It was type-checked, "
                "but not compiled. Its stage's rules for inputs, outputs and bindings were not checked."
            )


def _required_overrides(file: KernelFile) -> list[str]:
    return [each.name for each in _declared_overrides(file) if not each.initializer]


def _declared_overrides(file: KernelFile) -> list[tree.Override]:
    return [each for each in parse(file.source).declarations if isinstance(each, tree.Override)]


def _assume_overrides(file: KernelFile) -> list[str]:
    """An override with no default is an input, so any value must do."""
    unset = [name for name in _required_overrides(file) if name not in file.overrides]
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
    enabled = (name for each in program.module.directives if each.keyword == "enable" for name in each.names)
    if "subgroups" in info.features and "subgroups" not in enabled:
        yield f"{subject} uses subgroups with no `enable subgroups;`, so browsers refuse it."
    try:
        refuse_what_metal_lacks(program)
    except UnsupportedError as error:
        yield str(error)
