"""Finding Metal devices, and asking one what it can do."""

from __future__ import annotations

import importlib
import sys
from dataclasses import dataclass
from typing import Any

from metalwgsl.errors import CompileError, InitError
from metalwgsl.msl.signature import SAMPLER_SLOTS, SIZES_SLOT, TEXTURE_SLOTS
from metalwgsl.msl.translation import BASE_LANGUAGE_VERSION
from metalwgsl.runtime.capabilities import Capabilities, Limits
from metalwgsl.runtime.pipeline import MAX_VALUE_BYTES

# Families are tried up to this number, as far as PyObjC has names for them.
NEWEST_APPLE_FAMILY = 20
# The sizes buffer holds each length in 32 bits.
MAX_BINDING_BYTES = (1 << 32) - 256
# One slot is kept for the sizes buffer, and one for the uniform that a folded grid needs.
USER_SLOTS = SIZES_SLOT - 1
# Metal does not report its alignments. These are the ones that wgpu keeps to on macOS.
STORAGE_OFFSET_ALIGNMENT = 32
UNIFORM_OFFSET_ALIGNMENT = 256
# Groups share one table of slots, so there can be as many as there are bindings.
MAX_BIND_GROUPS = USER_SLOTS
# Every Mac has these, by Apple's tables of features.
MAX_TEXTURE_SIDE = 16384
MAX_TEXTURE_LAYERS = 2048
MAX_STORAGE_TEXTURES = 8

EMPTY_KERNEL = "#include <metal_stdlib>\nkernel void empty(\n) {\n}\n"


@dataclass(frozen=True)
class MetalDevice:
    """An MTLDevice, with the PyObjC modules that it came from."""

    native: Any
    metal: Any
    objc: Any

    @property
    def name(self) -> str:
        return str(self.native.name())

    def supports(self, family: str) -> bool:
        number = getattr(self.metal, f"MTLGPUFamily{family}", None)
        return number is not None and bool(self.native.supportsFamily_(number))

    def build(self, msl: str, function_name: str, language_version: tuple[int, int]) -> Any:
        """A compute pipeline state. The message of a CompileError is Metal's own."""
        with self.objc.autorelease_pool():
            options = self._safe_options(language_version)
            # A library comes with an error object when there are mere warnings.
            library, error = self.native.newLibraryWithSource_options_error_(msl, options, None)
            if library is None:
                raise CompileError(describe(error))
            function = library.newFunctionWithName_(function_name)
            if function is None:
                raise CompileError(f"there is no function `{function_name}`")
            state, error = self.native.newComputePipelineStateWithFunction_error_(function, None)
            if state is None:
                raise CompileError(describe(error))
            return state

    def _safe_options(self, language_version: tuple[int, int]) -> Any:
        """By default Metal assumes that nothing is infinite or NaN, and approximates `exp` and `tanh`."""
        options = self.metal.MTLCompileOptions.alloc().init()
        options.setLanguageVersion_(getattr(self.metal, "MTLLanguageVersion{}_{}".format(*language_version)))
        if options.respondsToSelector_("setMathMode:"):  # macOS 15 and later
            options.setMathMode_(self.metal.MTLMathModeSafe)
            options.setMathFloatingPointFunctions_(self.metal.MTLMathFloatingPointFunctionsPrecise)
        else:
            options.setFastMathEnabled_(False)
        return options


def describe(error: Any) -> str:
    return "Metal gave no reason" if error is None else str(error.localizedDescription())


def find_devices() -> list[MetalDevice]:
    """Every Metal device, with the system's default first."""
    try:
        metal, objc = importlib.import_module("Metal"), importlib.import_module("objc")
    except ImportError as error:
        if sys.platform != "darwin":
            raise InitError(
                f'The Metal backend needs macOS, and this is {sys.platform}. Use mw.init("wgpu") here. '
                "metalwgsl.msl.translate works on any system."
            ) from None
        raise InitError(
            f"The Metal backend needs PyObjC ({error}). Install it with `pip install 'metalwgsl[metal]'`."
        ) from None
    with objc.autorelease_pool():
        # There is no default device in a process with no display session, though the list has one.
        found = [metal.MTLCreateSystemDefaultDevice(), *(metal.MTLCopyAllDevices() or ())]
        unique = {native.registryID(): native for native in found if native is not None}
    if not unique:
        raise InitError('This Mac has no Metal device. mw.init("interpreter") needs none.')
    return [MetalDevice(native, metal, objc) for native in unique.values()]


def read_capabilities(device: MetalDevice) -> Capabilities:
    native = device.native
    apple = [f"Apple{number}" for number in range(NEWEST_APPLE_FAMILY, 0, -1)]
    family = next((name for name in (*apple, "Mac2") if device.supports(name)), None)
    metal3 = device.supports("Metal3")
    subgroups = metal3 or device.supports("Apple7") or device.supports("Mac2")
    optional = {"i64": metal3 or device.supports("Apple3"), "subgroups": subgroups, "f32-atomics": metal3}

    try:
        width = int(device.build(EMPTY_KERNEL, "empty", BASE_LANGUAGE_VERSION).threadExecutionWidth())
    except CompileError as error:
        raise InitError(f"{device.name} cannot compile Metal 2.4, which needs macOS 12: {error}") from None
    # Only Apple's own GPUs have one width for every kernel.
    fixed_width = subgroups and family in apple

    return Capabilities(
        adapter=device.name,
        api="Metal",
        limits=_read_limits(native),
        features=frozenset(
            {"f16", "immediates", "timestamps", *(name for name in optional if optional[name])}
        ),
        device_type="integrated" if native.hasUnifiedMemory() else "discrete",
        subgroup_size=width if fixed_width else None,
        gpu_family=family,
        metal3=metal3,
        simdgroup_matrix=device.supports("Apple7"),
    )


def _read_limits(native: Any) -> Limits:
    threads = native.maxThreadsPerThreadgroup()
    largest_buffer = int(native.maxBufferLength())
    return Limits(
        max_workgroup_size=(int(threads.width), int(threads.height), int(threads.depth)),
        max_workgroup_invocations=int(threads.width),
        max_workgroup_memory=int(native.maxThreadgroupMemoryLength()),
        max_buffer_size=largest_buffer,
        max_storage_binding_size=min(largest_buffer, MAX_BINDING_BYTES),
        max_uniform_binding_size=min(largest_buffer, MAX_BINDING_BYTES),
        max_storage_buffers=USER_SLOTS,
        max_uniform_buffers=USER_SLOTS,
        max_bind_groups=MAX_BIND_GROUPS,
        max_immediate_size=MAX_VALUE_BYTES,
        storage_offset_alignment=STORAGE_OFFSET_ALIGNMENT,
        uniform_offset_alignment=UNIFORM_OFFSET_ALIGNMENT,
        max_texture_size_1d=MAX_TEXTURE_SIDE,
        max_texture_size_2d=MAX_TEXTURE_SIDE,
        max_texture_layers=MAX_TEXTURE_LAYERS,
        max_sampled_textures=TEXTURE_SLOTS,
        max_storage_textures=MAX_STORAGE_TEXTURES,
        max_samplers=SAMPLER_SLOTS,
    )
