"""MSL text to a shared library that the runner can load, after the checks that only Metal would make."""

import atexit
import ctypes
import functools
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
BUFFER_SLOTS = 31
# The runner knows only buffers. A sampler travels as one, and a texture as two: its facts and its texels.
SAMPLERS_START, TEXTURES_START = 31, 47
SLOTS = {"buffer": BUFFER_SLOTS, "texture": 128, "sampler": 16}
KERNEL_FLAGS = [
    *("-std=c++17", "-fPIC", "-fvisibility=hidden", "-fno-exceptions", "-fno-rtti", "-nostdinc", "-w"),
    *("-fdeclspec", "-fwrapv", "-fsigned-char", "-fno-strict-aliasing"),
    *("-Xclang", "-cl-single-precision-constant", "-I", str(HERE)),
]
# The runner has already loaded all that a kernel calls, and linking against nothing is much quicker.
LINK_FLAGS = ["-shared"] if sys.platform == "darwin" else ["-shared", "-nostdlib"]
VECTOR_INPUTS = {
    "thread_position_in_grid",
    "thread_position_in_threadgroup",
    "threadgroup_position_in_grid",
    "threadgroups_per_grid",
    "threads_per_threadgroup",
}
SCALAR_INPUTS = {
    "thread_index_in_threadgroup",
    "thread_index_in_simdgroup",
    "simdgroup_index_in_threadgroup",
    "threads_per_simdgroup",
    "simdgroups_per_threadgroup",
}
KERNEL = re.compile(
    r"^(?:\[\[max_total_threads_per_threadgroup\((\d+)\)\]\] )?kernel void (\w+)\(\n(.*?)^\) \{", re.S | re.M
)
PARAMETER = re.compile(r"(?P<type>.+) (?P<name>\w+)(?: \[\[(?P<attribute>.+)\]\])?")
REFERENCE_WITHOUT_SPACE = re.compile(
    r"^[, ] ++(?!device |constant |threadgroup |thread )[\w: ]*\w[&*] \w.*", re.M
)


class MslError(Exception):
    """Metal, or clang++ in its place, does not accept the source."""


@dataclass(frozen=True)
class Compiler:
    program: str
    flags: tuple
    unaliased: bool = False  # Threadgroup parameters are `__restrict`, as Apple's compiler has made them.
    on_entry: str = ""  # a statement that each thread runs first


LITERAL = Compiler("clang++", ("-O0", "-ffp-contract=off"))


@dataclass(frozen=True)
class CompiledKernel:
    library: Path
    name: str
    max_threads: int | None
    buffers: dict  # slot -> the parameter's type
    buffer_sizes: dict  # slot -> the `sizeof` what the parameter refers to
    threadgroup_sizes: tuple
    textures: dict  # as `buffers`, and so are the samplers
    samplers: dict


@functools.cache
def build_folder():
    folder = Path(tempfile.mkdtemp(prefix="metalwgsl-msl-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def clang(*arguments, program=LITERAL.program):
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, timeout=120)
    if done.returncode != 0:
        raise MslError(done.stderr[:4000])


@functools.cache
def precompiled_header(compiler):
    path = build_folder() / f"{digest(compiler)}.pch"
    flags = [*KERNEL_FLAGS, *compiler.flags, "-fpch-instantiate-templates", "-x", "c++-header"]
    clang(*flags, HERE / "metal_stdlib", "-o", path, program=compiler.program)
    return path


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def build_library(text, compiler=LITERAL):
    """Compile C++ that includes <metal_stdlib>."""
    source = build_folder() / f"{digest(text, compiler)}.cpp"
    # With address spaces defined away, naga's two compare-exchange helpers would be one function twice.
    source.write_text(text.replace("threadgroup A *atomic_ptr", "A *const *atomic_ptr"))
    library = source.with_suffix(".so")
    flags = [*KERNEL_FLAGS, *compiler.flags, *LINK_FLAGS, "-include-pch", precompiled_header(compiler)]
    clang(*flags, source, "-o", library, program=compiler.program)
    return library


@functools.cache
def compile_kernel(msl, compiler=LITERAL):
    kernel = KERNEL.search(msl)
    if kernel is None:
        raise MslError("there is no kernel function")
    if bare := REFERENCE_WITHOUT_SPACE.search(msl):
        raise MslError(f"a pointer or reference must have an address space: {bare[0]}")

    arguments, threadgroup_types, buffers, textures, samplers = [], [], {}, {}, {}
    for line in kernel[3].splitlines():
        type_, name, attribute = PARAMETER.fullmatch(line.lstrip(", ")).groups()
        dereference = "*" if type_.endswith("&") else ""
        pointer = type_.rstrip("&*") + "*"
        if type_.startswith("threadgroup ") and attribute is None:
            arguments.append(f"{dereference}({pointer})at.threadgroup_memory[{len(threadgroup_types)}]")
            threadgroup_types.append(type_.rstrip("&*"))
        elif type_.startswith(("device ", "constant ")):
            slot = checked_slot(name, attribute, buffers)
            buffers[slot] = type_
            arguments.append(f"{dereference}({pointer})at.buffers[{slot}]")
        elif type_.startswith(("metal::texture", "metal::depth")):
            slot = checked_slot(name, attribute, textures, "texture")
            textures[slot], at = type_, TEXTURES_START + 2 * slot
            arguments.append(f"{{{{(cpu::TextureInfo*)at.buffers[{at}], (uchar*)at.buffers[{at + 1}]}}}}")
        elif type_ == "metal::sampler":
            slot = checked_slot(name, attribute, samplers, "sampler")
            samplers[slot] = type_
            arguments.append(f"{{(cpu::SamplerInfo*)at.buffers[{SAMPLERS_START + slot}]}}")
        elif attribute in VECTOR_INPUTS:
            arguments.append(f"uint3(at.{attribute}[0], at.{attribute}[1], at.{attribute}[2])")
        elif attribute in SCALAR_INPUTS:
            arguments.append(f"at.{attribute}")
        else:
            raise MslError(f"invalid parameter of a kernel function: {line}")

    measured = [*(type_.rstrip("&*") for type_ in buffers.values()), *threadgroup_types]
    if compiler.unaliased:
        head = re.sub(r"(threadgroup .*&) ", r"\1 __restrict ", kernel[0])
        msl = msl.replace(kernel[0], head.replace("kernel void", "__attribute__((noinline)) kernel void"))
    text = f"""{msl}
#pragma GCC visibility push(default)
extern "C" const ulong cpu_sizes[] = {{{"".join(f"sizeof({type_}), " for type_ in measured)}0}};
extern "C" void cpu_run_kernel(cpu::Invocation* const* running) {{
    cpu::running = running;
    {compiler.on_entry}
    const cpu::Invocation& at = **running;
    ::{kernel[2]}({", ".join(arguments)});
}}
"""
    library = build_library(text, compiler)
    sizes = read_numbers(library, "cpu_sizes", len(measured))
    buffer_sizes = dict(zip(buffers, sizes, strict=False))
    max_threads = kernel[1] and int(kernel[1])
    return CompiledKernel(
        library, kernel[2], max_threads, buffers, buffer_sizes, sizes[len(buffers) :], textures, samplers
    )


def checked_slot(name, attribute, taken, kind="buffer"):
    slot = re.fullmatch(rf"{kind}\((\d+)\)", attribute or "")
    if slot is None or int(slot[1]) >= SLOTS[kind] or int(slot[1]) in taken:
        last = SLOTS[kind] - 1
        raise MslError(f"`{name}` needs a {kind} slot of its own from 0 to {last}, and has [[{attribute}]]")
    return int(slot[1])


def read_numbers(library, symbol, count):
    """A library's array of `ulong`. Loading it runs none of the kernel."""
    return tuple((ctypes.c_ulong * count).in_dll(ctypes.CDLL(str(library), mode=os.RTLD_LAZY), symbol))
