"""Run one kernel on the same random bytes, as MSL on the CPU and as WGSL on a backend."""

import struct

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import metalwgsl as mw
from metalwgsl.wgsl.layout import dtype_of, runtime_array
from metalwgsl.wgsl.types import Array, Matrix, Struct, Vector
from tests.msl.cpu.compiler import compile_kernel
from tests.msl.cpu.process import Runner
from tests.sources import ROOT

KERNELS = {path.stem: path for path in sorted((ROOT / "tests" / "msl" / "kernels").glob("*.wgsl"))}
WORKGROUPS = (2, 1, 1)
ELEMENTS = 128
# Each binding has this many elements more than the one before, so that no two lengths are alike.
EXTRA_ELEMENTS = 3

_runner = Runner()


def leaves(array, type_):
    """Views of all the numbers in an array of `type_`. They omit padding, which Metal may overwrite."""
    match type_:
        case Struct(_, members):
            return [leaf for member in members for leaf in leaves(array[member.name], member.type)]
        case Array(element):
            return leaves(array, element)
        case Vector(size) | Matrix(_, size):
            return [array[..., :size]]
    return [array]


def typed(data, binding):
    length = (len(data) - runtime_array(binding.type)[0]) // binding.stride if binding.runtime_sized else 0
    return np.frombuffer(data, dtype_of(binding.type, length), 1)


def numbers(data, binding):
    return leaves(typed(data, binding), binding.type)


def random_inputs(info):
    rng, inputs = np.random.default_rng(4), {}
    for position, (name, binding) in enumerate(info.bindings.items()):
        size = binding.size
        if binding.runtime_sized:
            size = runtime_array(binding.type)[0] + (ELEMENTS + EXTRA_ELEMENTS * position) * binding.stride
        inputs[name] = bytearray(rng.bytes(size))
        for leaf in numbers(inputs[name], binding):
            if leaf.dtype.kind == "f":
                leaf[...] = rng.uniform(-2, 2, leaf.shape)
    return inputs


def run_msl(translation, inputs, workgroups=WORKGROUPS):
    """Act as a Metal host that knows only what the translation says."""
    memory = {name: bytearray(data) for name, data in inputs.items()}
    buffers = {slot: (memory[name], 0) for name, slot in translation.slots.items()}
    if translation.sizes_slot is not None:
        sizes = [len(memory[name]) for name in translation.sizes]
        buffers[translation.sizes_slot] = bytearray(struct.pack(f"{len(sizes)}I", *sizes)), 0
    kernel = compile_kernel(translation.source)
    assert kernel.name == translation.function_name
    assert kernel.buffers.keys() == buffers.keys()
    for needed, given in zip(kernel.threadgroup_sizes, translation.threadgroup_lengths, strict=True):
        assert needed <= given
    _runner.dispatch(kernel, workgroups, translation.workgroup_size, buffers, translation.threadgroup_lengths)
    return memory


def run_wgsl(gpu, source, inputs, overrides=None):
    pipeline = gpu.compile(None, source, overrides=overrides)
    arguments = {}
    for name, binding in pipeline.info.bindings.items():
        if binding.space == "immediate":
            value = typed(inputs[name], binding)[0]
            arguments[name] = {field: value[field] for field in value.dtype.names}
        else:
            arguments[name] = gpu.create_buffer(bytes(inputs[name]))
    gpu.dispatch(pipeline, arguments, WORKGROUPS)
    return {
        name: bytearray(gpu.read_buffer(buffer).tobytes())
        for name, buffer in arguments.items()
        if isinstance(buffer, mw.Buffer)
    }


def assert_same_outputs(info, found, expected, float_tolerance=1e-6):
    for name, binding in info.bindings.items():
        if binding.writable:
            pairs = zip(numbers(found[name], binding), numbers(expected[name], binding), strict=True)
            for ours, theirs in pairs:
                if ours.dtype.kind == "f":
                    tolerance = max(float_tolerance, np.finfo(ours.dtype).eps)
                    assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, err_msg=name)
                else:
                    assert_array_equal(ours, theirs, err_msg=name)
