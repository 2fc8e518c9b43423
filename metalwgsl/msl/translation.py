"""One entry point to MSL, with all that a Metal host needs in order to launch it."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from metalwgsl.disk_cache import DiskCache
from metalwgsl.errors import GpuWarning, UnsupportedError, compiling
from metalwgsl.msl.borsalino import apply_borsalino_rules, harm_done
from metalwgsl.msl.limits import refuse_what_metal_lacks
from metalwgsl.msl.naga import SourceRefusedError, find_naga
from metalwgsl.msl.signature import (
    SIZES_SLOT,
    Variable,
    assign_slots,
    choose_slots,
    number_in_order,
    read_signature,
    read_variables,
)
from metalwgsl.msl.sound import apply_sound_fixups, reads_sizes
from metalwgsl.msl.textures import repair_texture_calls
from metalwgsl.pickling import pickled
from metalwgsl.wgsl.layout import round_up, size_of
from metalwgsl.wgsl.lower import Target, lower, lowered_name, stored_in_msl
from metalwgsl.wgsl.naga_errors import naga_error
from metalwgsl.wgsl.preprocess.preprocessor import Paths, preprocess
from metalwgsl.wgsl.reflect.program import Program, analyze
from metalwgsl.wgsl.source import Source, text_and_path
from metalwgsl.wgsl.syntax import tree

Fixups = Literal["sound", "borsalino", "none"]

# macOS 12 has the first, and macOS 13 the second.
BASE_LANGUAGE_VERSION = (2, 4)
FLOAT_ATOMICS_LANGUAGE_VERSION = (3, 0)
THREADGROUP_LENGTH_MULTIPLE = 16

# naga's first block in a kernel with threadgroup memory: one thread clears it, and all wait. A later block
# of the same shape is the user's.
_CLEARING = re.compile(
    r"(\bkernel void .*\n(?:[ ,].*\n)*+\) \{\n(?:.*;\n)*+)"
    r"    if \(.* == (?:0u|metal::uint3\(0u\)\))\) \{\n(?:        .*\n)++    \}\n"
    r"    metal::threadgroup_barrier\(.*\n"
)

# It holds naga's own output, so an entry does not go stale when the fixups change.
_naga_output = DiskCache("msl-1")


@pickled
@dataclass(frozen=True)
class Translation:
    """MSL source, and how to launch it."""

    source: str = field(repr=False)
    function_name: str
    slots: Mapping[str, int]  # the buffer index of each binding that the function takes
    sizes: tuple[str, ...]  # the bindings whose lengths in bytes, one u32 each, make up the sizes buffer
    sizes_slot: int | None  # None if the function takes no sizes buffer
    threadgroup_lengths: tuple[int, ...]  # bytes, by index, for `setThreadgroupMemoryLength`
    workgroup_size: tuple[int, int, int]
    language_version: tuple[int, int]  # the oldest that the source is meant for
    texture_slots: Mapping[str, int] = field(default_factory=dict)  # the texture index of each texture
    sampler_slots: Mapping[str, int] = field(default_factory=dict)

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({"texture_slots": {}, "sampler_slots": {}, **state})


def translate(
    source: str | os.PathLike[str],
    entry_point: str | None = None,
    fixups: Fixups = "sound",
    bounds_checks: bool | None = None,
    *,
    overrides: Mapping[str, object] | None = None,
    defines: Mapping[str, object] | None = None,
    include_dirs: Paths = (),
    prelude: Paths = (),
) -> Translation:
    """Translate a compute entry point to Metal Shading Language, on any system that has naga.

    Args:
        source: WGSL text, or the Path of a file.
        entry_point: Its name. It can be left out if there is only one.
        fixups: "sound", "borsalino" (its rules to the letter, with a warning where they do harm) or "none".
        bounds_checks: Whether each index is clamped. Left out, it is on, except under Borsalino's rules,
            which delete any statement that has a check.
        overrides: Values for `override` declarations, by name or `@id`. They are baked into the MSL.
        defines: Macros for the preprocessor.
        include_dirs: Folders to search for includes and imports.
        prelude: Files whose text comes first.

    Returns:
        The MSL, with the slots and sizes that a Metal host needs in order to launch it.
    """
    if fixups not in get_args(Fixups):
        raise UnsupportedError(f"There are no fixups {fixups!r}. Choose from {', '.join(get_args(Fixups))}.")
    text, path = text_and_path(source, "translate")
    expanded = preprocess(text, path=path, defines=defines, include_dirs=include_dirs, prelude=prelude)
    with compiling(expanded.name):
        return translate_for_any_host(analyze(expanded, entry_point, overrides), fixups, bounds_checks)


def translate_for_any_host(program: Program, fixups: Fixups, bounds_checks: bool | None) -> Translation:
    """MSL that takes only the program's own bindings, and in which naga clears workgroup memory."""
    checked = fixups != "borsalino" if bounds_checks is None else bounds_checks
    return translate_program(program, lower(program, Target("msl"), zero_workgroup=False), fixups, checked)


def translate_program(
    program: Program,
    lowered: Source,
    fixups: Fixups = "sound",
    bounds_checks: bool = True,
    clear_threadgroup_memory: bool = True,
) -> Translation:
    """Translate the lowered `program`. A binding that lowering added gets a slot like any other."""
    refuse_what_metal_lacks(program)
    info = program.info
    version = FLOAT_ATOMICS_LANGUAGE_VERSION if "f32-atomics" in info.features else BASE_LANGUAGE_VERSION
    msl, variables = _run_naga(program, lowered, version, bounds_checks)
    signature = read_signature(msl, _with_users_names(variables, program))
    if signature.threadgroup and not clear_threadgroup_memory:
        msl = _CLEARING.sub(r"\1", msl, count=1)

    has_sizes = {"sound": reads_sizes(msl), "borsalino": False, "none": "& _buffer_sizes [[" in msl}[fixups]
    slots = choose_slots(info.bindings, list(signature.buffers), has_sizes)
    textures = number_in_order(info.bindings, signature.textures, "texture")
    samplers = number_in_order(info.bindings, signature.samplers, "sampler")
    msl = assign_slots(msl, signature, slots | textures | samplers)
    if textures and fixups != "none":
        msl = repair_texture_calls(msl)
    if fixups == "sound":
        msl = apply_sound_fixups(msl)
    elif fixups == "borsalino":
        if harm := harm_done(msl, signature, info.bindings):
            message = f"{program.source.name}: Borsalino's fixups break this kernel: {'; '.join(harm)}."
            warnings.warn(f'{message} The fixups "sound" keep its meaning.', GpuWarning, stacklevel=4)
        msl = apply_borsalino_rules(msl)

    sizes = {each.name: size_of(stored_in_msl(program, each.type)) for each in program.workgroup_variables}
    return Translation(
        source=msl,
        function_name=signature.function_name,
        slots=slots,
        sizes=tuple(signature.sizes.values()) if has_sizes else (),
        sizes_slot=SIZES_SLOT if has_sizes else None,
        threadgroup_lengths=tuple(
            round_up(sizes[name], THREADGROUP_LENGTH_MULTIPLE) for name in signature.threadgroup
        ),
        workgroup_size=info.workgroup_size,
        language_version=version,
        texture_slots=textures,
        sampler_slots=samplers,
    )


def _run_naga(
    program: Program, lowered: Source, version: tuple[int, int], bounds_checks: bool
) -> tuple[str, list[Variable]]:
    naga = find_naga()
    policy = "restrict" if bounds_checks else "unchecked"
    flags = [
        *("--entry-point", lowered_name(program.info.entry_point, program.module), "--compact"),
        *("--index-bounds-check-policy", policy, "--buffer-bounds-check-policy", policy),
        *("--image-load-bounds-check-policy", policy),
        *("--metal-version", f"{version[0]}.{version[1]}"),
    ]
    key = naga.version, flags, lowered.text
    if (cached := _naga_output.get(key)) is not None:
        return cached[0], cached[1]
    try:
        msl, description = naga.run(lowered.text, flags)
    except SourceRefusedError as report:
        raise naga_error(str(report), lowered, program) from None
    variables = read_variables(description)
    _naga_output.put(key, (msl, variables))
    return msl, variables


def _with_users_names(variables: list[Variable], program: Program) -> list[Variable]:
    """Lowering renames a variable that hides a name which it needs, such as `array`."""
    own = {
        lowered_name(each.name, program.module): each.name
        for each in program.declarations
        if isinstance(each, tree.Var)
    }
    return [(number, own.get(name, name), space, used) for number, name, space, used in variables]
