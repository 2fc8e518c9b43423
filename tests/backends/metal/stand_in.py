"""A strict stand-in for PyObjC's `Metal` and `objc` modules, which runs MSL on the CPU.

Every public method here is one of Metal's selectors, so any other is an AttributeError, as it is in PyObjC.
A call at which Metal would abort, or which its validation layer would refuse, raises MisuseError.
A command buffer does not start until its status is asked for, so that a missing wait shows every time.
"""

import contextlib
import itertools
import math
import queue
import re
import threading
import time
import types
import weakref
from collections import namedtuple

from tests.backends.metal import stand_in_textures as textures
from tests.backends.metal.rules import MisuseError, require, require_unsigned
from tests.msl.cpu.compiler import (
    BUFFER_SLOTS,
    LITERAL,
    SAMPLERS_START,
    TEXTURES_START,
    MslError,
    compile_kernel,
)
from tests.msl.cpu.process import KernelCrashError, Runner

CONSTANTS = {
    "MTLResourceStorageModeShared": 0,
    "MTLCommandBufferStatusNotEnqueued": 0,
    "MTLCommandBufferStatusCommitted": 2,
    "MTLCommandBufferStatusScheduled": 3,
    "MTLCommandBufferStatusCompleted": 4,
    "MTLCommandBufferStatusError": 5,
    "MTLCommandBufferErrorTimeout": 2,
    "MTLCommandBufferErrorPageFault": 3,
    "MTLCommandBufferErrorAccessRevoked": 4,
    "MTLCommandBufferErrorOutOfMemory": 8,
    "MTLCommandBufferErrorDeviceRemoved": 11,
    "MTLMathModeSafe": 0,
    "MTLMathFloatingPointFunctionsPrecise": 1,
    "MTLLanguageVersion2_4": 0x20004,
    "MTLLanguageVersion3_0": 0x30000,
    "MTLGPUFamilyMac2": 2002,
    "MTLGPUFamilyMetal3": 5001,
    **{f"MTLGPUFamilyApple{number}": 1000 + number for number in range(1, 10)},
    **textures.CONSTANTS,
}
C = types.SimpleNamespace(**CONSTANTS)
APPLE_M1 = (*(f"Apple{number}" for number in range(1, 8)), "Mac2", "Metal3")
MAX_SET_BYTES = 4096
MAX_THREADS = 1024
MAX_THREADGROUP_MEMORY = 32768
MAX_UNFINISHED_COMMAND_BUFFERS = 64
OFFSET_ALIGNMENT = {"device": 4, "constant": 256}

MTLSize = namedtuple("MTLSize", "width height depth")
_registry_ids = itertools.count(1 << 32)
_pools = threading.local()


@contextlib.contextmanager
def autorelease_pool():
    _pools.depth = getattr(_pools, "depth", 0) + 1
    try:
        yield
    finally:
        _pools.depth -= 1


def require_pool():
    require(getattr(_pools, "depth", 0), "an autoreleased object made outside a pool is never freed")


def modules(*devices, default=0):
    """The entries for `sys.modules` of a Mac with these devices."""
    metal, objc = types.ModuleType("Metal"), types.ModuleType("objc")
    vars(metal).update(
        CONSTANTS,
        MTLCreateSystemDefaultDevice=lambda: devices[default] if devices and default is not None else None,
        MTLCopyAllDevices=lambda: list(devices),
        MTLCompileOptions=CompileOptions if all(d._macos >= 15 for d in devices) else OldCompileOptions,
        MTLTextureDescriptor=textures.TextureDescriptor,
        MTLSamplerDescriptor=textures.SamplerDescriptor,
    )
    objc.autorelease_pool = autorelease_pool
    return {"Metal": metal, "objc": objc}


class Error:
    def __init__(self, code, description):
        self._code, self._description = code, description

    def code(self):
        return self._code

    def localizedDescription(self):
        return self._description


class OldCompileOptions:
    _fast_arithmetic = _fast_functions = True
    _language = None

    @classmethod
    def alloc(cls):
        return cls()

    def init(self):
        return self

    def respondsToSelector_(self, selector):
        return hasattr(self, selector.replace(":", "_"))

    def setLanguageVersion_(self, version):
        self._language = version >> 16, version & 0xFFFF

    def setFastMathEnabled_(self, enabled):
        self._fast_arithmetic = self._fast_functions = enabled


class CompileOptions(OldCompileOptions):
    def setMathMode_(self, mode):
        self._fast_arithmetic = mode != C.MTLMathModeSafe

    def setMathFloatingPointFunctions_(self, functions):
        self._fast_functions = functions != C.MTLMathFloatingPointFunctionsPrecise


class Device:
    def __init__(self, name="Stand-in M1", families=APPLE_M1, macos=15, memory=1 << 30):
        self._name, self._macos, self._memory = name, macos, memory
        self._families = {CONSTANTS[f"MTLGPUFamily{family}"] for family in families}
        self._registry_id = next(_registry_ids)
        self._buffers = weakref.WeakSet()
        self._freed = []  # the memory of buffers that are gone
        self._runner, self._compiler = Runner(), LITERAL
        # What tests read, and the faults that they arrange.
        self._libraries_made = 0
        self._dispatches_by_commit = []
        self._next_failure = None
        self._register_limit = MAX_THREADS

    def name(self):
        return self._name

    def registryID(self):
        return self._registry_id

    def supportsFamily_(self, family):
        return family in self._families

    def hasUnifiedMemory(self):
        return C.MTLGPUFamilyApple1 in self._families

    def maxThreadsPerThreadgroup(self):
        return MTLSize(MAX_THREADS, MAX_THREADS, MAX_THREADS)

    def maxThreadgroupMemoryLength(self):
        return MAX_THREADGROUP_MEMORY

    def maxBufferLength(self):
        return self._memory

    def newCommandQueue(self):
        return CommandQueue(self)

    def newBufferWithLength_options_(self, length, options):
        self._reclaim()
        require_unsigned(length)
        require(0 < length <= self.maxBufferLength(), f"a buffer cannot have {length} bytes")
        require(options == C.MTLResourceStorageModeShared, "only shared storage is coherent with the host")
        if length + sum(len(buffer._bytes) for buffer in self._buffers) > self._memory:
            return None
        buffer = Buffer(self, length)
        self._buffers.add(buffer)
        weakref.finalize(buffer, self._freed.append, buffer._bytes)
        return buffer

    def readWriteTextureSupport(self):
        return 2

    def supports32BitFloatFiltering(self):
        return True

    def newTextureWithDescriptor_(self, descriptor):
        return textures.Texture(descriptor)

    def newSamplerStateWithDescriptor_(self, descriptor):
        return textures.SamplerState(descriptor)

    def _reclaim(self):
        """A view does not retain its buffer. Python refuses to empty a bytearray that still has one."""
        while self._freed:
            try:
                self._freed.pop().clear()
            except BufferError:
                raise MisuseError("a view of a buffer's contents outlives its buffer") from None

    def newLibraryWithSource_options_error_(self, source, options, error):
        require(error is None, "PyObjC takes None for an error parameter")
        require(not options._fast_arithmetic and not options._fast_functions, "fast math changes results")
        require(options._language is not None, "the default language depends on how Python was built")
        self._libraries_made += 1
        try:
            if options._language > {11: (2, 3), 12: (2, 4)}.get(self._macos, (3, 0)):
                raise MslError("invalid language version")
            if "atomic_float" in source and options._language < (3, 0):
                raise MslError("no type named 'atomic_float' in namespace 'metal'")
            return Library(compile_kernel(source, self._compiler)), Error(
                4, "Compilation succeeded with warnings"
            )
        except MslError as refusal:
            return None, Error(3, str(refusal))

    def newComputePipelineStateWithFunction_error_(self, function, error):
        require(error is None, "PyObjC takes None for an error parameter")
        return PipelineState(function._kernel, self._register_limit), None


class Library:
    def __init__(self, kernel):
        self._kernel = kernel

    def newFunctionWithName_(self, name):
        return types.SimpleNamespace(_kernel=self._kernel) if name == self._kernel.name else None


class PipelineState:
    def __init__(self, kernel, register_limit):
        self._kernel, self._register_limit = kernel, register_limit

    def maxTotalThreadsPerThreadgroup(self):
        return min(self._kernel.max_threads or MAX_THREADS, self._register_limit)

    def threadExecutionWidth(self):
        return 32


class Buffer:
    def __init__(self, device, length):
        self._device, self._bytes = device, bytearray(length)

    def contents(self):
        def as_buffer(length):
            require(length <= len(self._bytes), "the view runs past the end of the buffer")
            return memoryview(self._bytes)[:length]

        return types.SimpleNamespace(as_buffer=as_buffer)


class CommandQueue:
    def __init__(self, device):
        self._device = device
        self._unfinished = []
        self._started = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def commandBuffer(self):
        require_pool()
        require(len(self._unfinished) < MAX_UNFINISHED_COMMAND_BUFFERS, "a full queue blocks its caller")
        return CommandBuffer(self)

    def _start_up_to(self, last):
        for commands in list(self._unfinished):
            if commands._status == C.MTLCommandBufferStatusCommitted:
                commands._status = C.MTLCommandBufferStatusScheduled
                self._started.put(commands)
            if commands is last:
                return

    def _work(self):
        while True:
            self._started.get()._run()


class CommandBuffer:
    def __init__(self, owner):
        self._queue, self._device = owner, owner._device
        self._status = C.MTLCommandBufferStatusNotEnqueued
        self._encoding = False
        self._dispatches, self._copies, self._retained = [], [], []
        self._error = None
        self._start = self._end = 0.0

    def computeCommandEncoder(self):
        return self._open(ComputeEncoder)

    def blitCommandEncoder(self):
        return self._open(textures.BlitEncoder)

    def _open(self, kind):
        require_pool()
        require(not self._encoding, "an encoder is already open")
        require(self._status == C.MTLCommandBufferStatusNotEnqueued, "it is already committed")
        self._encoding = True
        return kind(self)

    def commit(self):
        require(not self._encoding, "an encoder is still open")
        require(self._status == C.MTLCommandBufferStatusNotEnqueued, "it is already committed")
        self._status = C.MTLCommandBufferStatusCommitted
        self._failure, self._device._next_failure = self._device._next_failure, None
        self._device._dispatches_by_commit.append(len(self._dispatches))
        self._queue._unfinished.append(self)

    def status(self):
        status = self._status
        if status == C.MTLCommandBufferStatusCommitted:
            self._queue._start_up_to(self)
        return status

    def error(self):
        return self._error

    def GPUStartTime(self):
        return self._start

    def GPUEndTime(self):
        return self._end

    def _run(self):
        self._start, error = time.monotonic(), self._failure
        for move in [] if error else self._copies:
            move()
        try:
            for kernel, groups, *others in [] if error else self._dispatches:
                if all(groups):  # Indirect counts are read only here, and may be zero.
                    self._device._runner.dispatch(kernel, tuple(groups), *others)
        except KernelCrashError as crash:
            error = Error(C.MTLCommandBufferErrorPageFault, f"Caused GPU Address Fault Error: {crash}")
        self._dispatches = self._copies = self._retained = None
        self._queue._unfinished.remove(self)
        self._end, self._error = time.monotonic(), error
        self._status = C.MTLCommandBufferStatusError if error else C.MTLCommandBufferStatusCompleted


class ComputeEncoder:
    def __init__(self, commands):
        self._commands = commands
        self._state = None
        self._slots, self._threadgroup_lengths, self._textures, self._samplers = {}, {}, {}, {}

    def setComputePipelineState_(self, state):
        require(isinstance(state, PipelineState), f"{state!r} is not a pipeline state")
        self._state = state

    def setBuffer_offset_atIndex_(self, buffer, offset, index):
        require_unsigned(offset)
        require(buffer and buffer._device is self._commands._device, "it is not a buffer of this device")
        require(offset < len(buffer._bytes), "the offset is past the end of the buffer")
        self._commands._retained.append(buffer)
        self._fill(index, buffer._bytes, offset)

    def setBytes_length_atIndex_(self, data, length, index):
        require_unsigned(length)
        require(0 < length <= min(len(data), MAX_SET_BYTES), f"cannot set {length} of {len(data)} bytes")
        self._fill(index, bytearray(data[:length]), 0)

    def setTexture_atIndex_(self, texture, index):
        require(isinstance(texture, textures.Texture), f"{texture!r} is not a texture")
        self._textures[index] = texture

    def setSamplerState_atIndex_(self, state, index):
        require(isinstance(state, textures.SamplerState), f"{state!r} is not a sampler")
        self._samplers[index] = state

    def setThreadgroupMemoryLength_atIndex_(self, length, index):
        require_unsigned(length, index)
        require(length % 16 == 0, "a threadgroup length must be a multiple of 16")
        require(index < BUFFER_SLOTS, f"there is no threadgroup index {index}")
        self._threadgroup_lengths[index] = length

    def dispatchThreadgroups_threadsPerThreadgroup_(self, groups, threads):
        require_unsigned(*MTLSize(*groups))
        require(math.prod(groups) > 0, "a grid cannot be empty")
        self._dispatch(groups, threads)

    def dispatchThreadgroupsWithIndirectBuffer_indirectBufferOffset_threadsPerThreadgroup_(
        self, buffer, offset, threads
    ):
        require(buffer and buffer._device is self._commands._device, "it is not a buffer of this device")
        require(offset % 4 == 0 and 0 <= offset <= len(buffer._bytes) - 12, "the counts are misplaced")
        self._commands._retained.append(buffer)
        self._dispatch(memoryview(buffer._bytes)[offset : offset + 12].cast("I"), threads)

    def _dispatch(self, groups, threads):
        require(self._commands._encoding, "the encoder has ended")
        require(self._state is not None, "no pipeline state is set")
        require_unsigned(*MTLSize(*threads))
        require(math.prod(threads) > 0, "a threadgroup cannot be empty")
        require(math.prod(threads) <= self._state.maxTotalThreadsPerThreadgroup(), "too many threads")
        kernel = self._state._kernel
        for slot, type_ in kernel.buffers.items():
            require(slot in self._slots, f"missing buffer binding at index {slot} for {type_}")
            data, offset = self._slots[slot]
            require(offset % OFFSET_ALIGNMENT[re.match(r"\w+", type_)[0]] == 0, f"{type_} is misaligned")
            require(len(data) - offset >= kernel.buffer_sizes[slot], f"index {slot} is too short for {type_}")
        lengths = [self._threadgroup_lengths.get(index, 0) for index in range(len(kernel.threadgroup_sizes))]
        for index, size in enumerate(kernel.threadgroup_sizes):
            require(lengths[index] >= size, f"missing or short threadgroup memory at index {index}")
        require(
            sum(self._threadgroup_lengths.values()) <= MAX_THREADGROUP_MEMORY, "too much threadgroup memory"
        )
        buffers = {slot: self._slots[slot] for slot in kernel.buffers}
        for slot, type_ in kernel.textures.items():
            require(slot in self._textures, f"missing texture binding at index {slot} for {type_}")
            buffers[TEXTURES_START + 2 * slot] = self._textures[slot]._as_argument(type_), 0
            buffers[TEXTURES_START + 2 * slot + 1] = self._textures[slot]._bytes, 0
        for slot in kernel.samplers:
            require(slot in self._samplers, f"missing sampler binding at index {slot}")
            buffers[SAMPLERS_START + slot] = self._samplers[slot]._bytes, 0
        self._commands._dispatches.append((kernel, groups, threads, buffers, lengths))

    def endEncoding(self):
        require(self._commands._encoding, "the encoder has ended")
        self._commands._encoding = False

    def _fill(self, index, data, offset):
        require_unsigned(index)
        require(index < BUFFER_SLOTS, f"there is no buffer index {index}")
        self._slots[index] = data, offset
