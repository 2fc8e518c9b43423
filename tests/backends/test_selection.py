import copy
import os

import pytest

import metalwgsl as mw
from metalwgsl.backends.wgpu.adapters import rank
from tests.subprocesses import NO_DRIVERS, run_python


def test_an_adapter_is_opened_once_however_it_is_named():
    gpu = mw.init("wgpu", adapter=0)
    assert mw.init("wgpu", adapter="0") is gpu
    assert mw.init(adapter=gpu.capabilities.adapter.upper()) is gpu
    assert type(gpu).init(0) is mw.GpuBackend.init(0) is gpu


@pytest.mark.parametrize(
    "choice", [("cuda", None), ("wgpu", "no such card"), ("wgpu", 99), ("wgpu", -1), (None, 1.5)]
)
def test_a_missing_backend_or_adapter_is_an_error(choice):
    with pytest.raises(mw.InitError):
        mw.init(*choice)


def test_the_environment_and_use_change_the_default(monkeypatch):
    monkeypatch.setenv("METALWGSL_BACKEND", "interpreter")
    assert mw.init().name == "interpreter"
    with mw.use(mw.init("wgpu")):
        assert mw.init().name == "wgpu"
    assert mw.init().name == "interpreter"
    monkeypatch.delenv("METALWGSL_BACKEND")
    monkeypatch.setenv("METALWGSL_ADAPTER", "no such card")
    with pytest.raises(mw.InitError, match="no such card"):
        mw.init()


def test_hardware_is_preferred_and_metal_on_a_mac():
    best_first = [
        ("discrete", "Vulkan"),
        ("discrete", "D3D12"),
        ("integrated", "Metal"),
        ("integrated", "Vulkan"),
        (None, "OpenGL"),
        ("software", "Vulkan"),
        ("software", "OpenGL"),
    ]
    adapters = [mw.Capabilities("", api, mw.Limits(), frozenset(), kind) for kind, api in best_first]
    assert sorted(adapters[1:] + adapters[:1], key=rank) == adapters


def test_the_subgroup_size_is_the_one_that_kernels_see(native):
    source = """@group(0) @binding(0) var<storage, read_write> most: atomic<u32>;
        @compute @workgroup_size(256) fn main() { atomicMax(&most, subgroupAdd(1u)); }"""
    kernel = mw.Kernel(source)
    most = kernel.buffer("most", 0)
    kernel(256, most=most)
    assert native.capabilities.subgroup_size == native.read_buffer(most)


@pytest.mark.skipif(NO_DRIVERS is None, reason="only Linux can hide its drivers")
def test_with_no_driver_the_default_is_the_interpreter_with_one_warning():
    result = run_python(
        """
        import warnings
        warnings.simplefilter("always")
        assert mw.init() is mw.init() and mw.init().name == "interpreter"
        with pytest.raises(mw.InitError, match="apt-get"):
            mw.init("wgpu")
        """,
        NO_DRIVERS,
    )
    assert result.stderr.count("No GPU driver") == 1


@pytest.mark.skipif(NO_DRIVERS is None, reason="only Linux can hide its drivers")
def test_an_opengl_from_before_compute_shaders_is_not_chosen():
    old_opengl_alone = {"VK_DRIVER_FILES": os.devnull, "MESA_GL_VERSION_OVERRIDE": "3.3"}
    run_python('assert mw.init().name == "interpreter"', old_opengl_alone)


def test_importing_the_package_loads_no_driver():
    run_python(
        'import sys; assert not {"wgpu", "rich", "click", "PIL"} & set(sys.modules)',
        prelude="import metalwgsl",
    )


def test_a_backend_is_not_copied(gpu):
    with pytest.raises(TypeError, match=r"mw\.init"):
        copy.copy(gpu)
