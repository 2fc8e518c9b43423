"""What the Metal backend does beyond the contract."""

import sys

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.backends.metal import MetalBackend
from metalwgsl.msl import translate
from tests.backends.metal import stand_in
from tests.backends.metal.opening import mac_with, open_on
from tests.backends.metal.rules import MisuseError
from tests.backends.metal.stand_in import C, Device
from tests.msl.running import KERNELS, assert_same_outputs, random_inputs, run_msl, run_wgsl
from tests.sources import INCREMENT, shader


@pytest.fixture
def device():
    return Device()


@pytest.fixture
def fresh(device):
    return open_on(device)


def counter(gpu):
    """A buffer, and a launch that adds one to it."""
    y = gpu.create_buffer(np.uint32([0]))
    return y, mw.DispatchSpec(gpu.compile(None, INCREMENT), [y], 1)


@pytest.mark.parametrize(
    ("platform", "words"), [("linux", "needs macOS, and this is linux"), ("darwin", r"metalwgsl\[metal\]")]
)
def test_without_pyobjc_the_error_says_why(monkeypatch, platform, words):
    monkeypatch.setitem(sys.modules, "Metal", None)
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(mw.InitError, match=words):
        MetalBackend.init()


def test_init_opens_it_by_name(device):
    with mac_with(device):
        gpu = mw.init("metal", adapter="stand-in")
    assert isinstance(gpu, mw.GpuBackend)
    assert (gpu.name, gpu.capabilities.adapter) == ("metal", "Stand-in M1")


def test_the_default_device_comes_first_and_each_is_opened_once():
    with mac_with(Device("Intel"), Device("Radeon"), default=1):
        assert MetalBackend.init().capabilities.adapter == "Radeon"
        assert MetalBackend.init("radeon") is MetalBackend.init(0)
        assert MetalBackend.init(1).capabilities.adapter == "Intel"
        with pytest.raises(mw.InitError, match="1: Intel"):
            MetalBackend.init("nvidia")


def test_with_no_default_device_the_list_serves():
    with mac_with(Device("Headless"), default=None):
        assert MetalBackend.init().capabilities.adapter == "Headless"


@pytest.mark.parametrize(("devices", "words"), [([], "no Metal device"), ([Device(macos=11)], "macOS 12")])
def test_a_mac_that_cannot_serve_is_an_init_error(devices, words):
    with mac_with(*devices), pytest.raises(mw.InitError, match=words):
        MetalBackend.init()


def test_a_missing_naga_is_reported_at_init(device, monkeypatch, tmp_path):
    with mac_with(device):
        monkeypatch.setenv("METALWGSL_NAGA", str(tmp_path / "absent"))
        with pytest.raises(mw.InitError, match="cargo install"):
            MetalBackend.init()


@pytest.mark.parametrize(
    ("families", "expected", "optional"),
    [
        (stand_in.APPLE_M1, ("Apple7", True, True, 32, "integrated"), {"i64", "subgroups", "f32-atomics"}),
        (stand_in.APPLE_M1[:5], ("Apple5", False, False, None, "integrated"), {"i64"}),
        (["Mac2"], ("Mac2", False, False, None, "discrete"), {"subgroups"}),
    ],
)
def test_capabilities_come_from_the_device(families, expected, optional):
    found = open_on(Device(families=families, memory=1 << 33)).capabilities
    assert (
        found.gpu_family,
        found.metal3,
        found.simdgroup_matrix,
        found.subgroup_size,
        found.device_type,
    ) == expected
    assert found.features == {"f16", "immediates", "timestamps"} | optional
    assert found.limits.max_storage_binding_size < 1 << 32 < found.limits.max_buffer_size
    assert found.limits.max_workgroup_memory == stand_in.MAX_THREADGROUP_MEMORY


def test_safe_math_is_asked_for_in_the_way_that_macos_14_knows():
    gpu = open_on(Device(macos=14))
    y, launch = counter(gpu)
    gpu.dispatch(*launch)
    assert gpu.read_buffer(y)[0] == 1


@pytest.mark.parametrize("name", KERNELS)
def test_it_computes_what_the_translation_does(gpu, name):
    source = KERNELS[name].read_text(encoding="utf-8")
    info = mw.reflect(source)
    inputs = random_inputs(info)
    assert_same_outputs(info, run_wgsl(gpu, source, inputs), run_msl(translate(source), inputs))


def test_workgroup_memory_is_not_also_cleared_by_one_thread(gpu):
    source = KERNELS["plain_tile_reverse"].read_text()
    (compiled,) = gpu.compile(None, source)._compiled._variants.values()
    assert "tile = {};" in translate(source).source
    assert "tile = {};" not in compiled.translation.source


def test_dispatch_many_is_one_command_buffer_and_one_compilation(fresh, device):
    libraries = device._libraries_made
    y, launch = counter(fresh)
    fresh.compile(None, INCREMENT)
    fresh.dispatch_many([launch] * 200)
    assert fresh.read_buffer(y)[0] == 200
    assert device._dispatches_by_commit == [200]
    assert device._libraries_made == libraries + 1


def test_many_submissions_never_fill_metals_queue(fresh):
    y, launch = counter(fresh)
    for _ in range(200):
        fresh.dispatch_many([launch])
    assert fresh.read_buffer(y)[0] == 200


def test_threadgroup_lengths_of_one_shader_do_not_count_against_the_next(gpu):
    two = shader(
        "a = 1; b[0] = 2; y += a + b[0];",
        "y: u32",
        head="var<workgroup> a: u32; var<workgroup> b: array<u32, 6000>;",
    )
    one = shader("b[0] = 10; y += b[0];", "y: u32", head="var<workgroup> b: array<u32, 6000>;")
    y = gpu.create_buffer(np.uint32([0]))
    gpu.dispatch_many([mw.DispatchSpec(gpu.compile(None, source), [y], 1) for source in (two, one, two)])
    assert gpu.read_buffer(y)[0] == 16


def test_a_vec3_uniform_is_padded_to_the_size_that_metal_checks(gpu):
    y = np.zeros(1, np.float32)
    mw.Kernel(shader("y[0] = v.z;", "y: array<f32>", "uniform v: vec3f"))(y=y, v=[1, 2, 3])
    assert y[0] == 3


@pytest.mark.parametrize(
    ("code", "error"),
    [
        (C.MTLCommandBufferErrorTimeout, mw.DispatchError),
        (C.MTLCommandBufferErrorPageFault, mw.DispatchError),
        (C.MTLCommandBufferErrorOutOfMemory, mw.AllocationError),
    ],
)
def test_a_failed_command_buffer_raises_once_and_later_work_runs(fresh, device, code, error):
    y, launch = counter(fresh)
    device._next_failure = stand_in.Error(code, "Metal's own words")
    for _ in range(50):
        fresh.dispatch_many([launch])
    with pytest.raises(error, match="Metal's own words"):
        fresh.read_buffer(y)
    assert fresh.read_buffer(y)[0] == 49


def test_a_removed_device_stays_lost(fresh, device):
    y, launch = counter(fresh)
    device._next_failure = stand_in.Error(C.MTLCommandBufferErrorDeviceRemoved, "unplugged")
    fresh.dispatch(*launch)
    for action in (fresh.synchronize, lambda: fresh.read_buffer(y), lambda: fresh.dispatch(*launch)):
        with pytest.raises(mw.DeviceLostError, match="unplugged"):
            action()


def test_an_endless_kernel_yields_to_a_timeout(fresh, device):
    source = shader("while atomicLoad(&y) == 0 {}", "y: atomic<u32>")
    y = fresh.create_buffer(np.uint32([0]))
    fresh.dispatch(fresh.compile(None, source), [y], 1)
    with pytest.raises(mw.DispatchError, match="timed out"):
        fresh.synchronize(timeout=0.05)
    assert fresh.create_buffer(np.uint32([1])).size == 1  # An upload waits only for its own buffer.
    device._runner.close()


def test_ctrl_c_while_encoding_closes_the_encoder_and_loses_no_launch(fresh, monkeypatch):
    y, launch = counter(fresh)
    encoders = []

    def interrupt(encoder, *_):
        encoders.append(encoder)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(stand_in.ComputeEncoder, "dispatchThreadgroups_threadsPerThreadgroup_", interrupt)
        with pytest.raises(KeyboardInterrupt):
            fresh.dispatch_many([launch] * 2)
    assert not encoders[0]._commands._encoding
    assert fresh.read_buffer(y)[0] == 2


def test_running_out_of_memory_frees_the_pool_and_keeps_live_buffers():
    gpu = open_on(Device(memory=1 << 20))
    kept = gpu.create_buffer(np.full(400_000, 7, np.uint8))
    gpu.create_buffer_uninit(500_000, np.uint8)
    other = gpu.create_buffer_uninit(300_000, np.uint8)
    with pytest.raises(mw.AllocationError, match="Out of memory"):
        gpu.create_buffer_uninit(500_000, np.uint8)
    assert (gpu.read_buffer(kept).min(), other.size) == (7, 300_000)


def test_a_workgroup_that_the_pipeline_cannot_run_is_a_compile_error(fresh, device):
    device._register_limit = 32
    with pytest.raises(mw.CompileError, match=r"64 invocations.*only 32"):
        fresh.compile(None, INCREMENT)


def test_metals_refusal_is_a_compile_error_with_its_words(gpu):
    source = shader("y = subgroupAdd(y);", "y: u64", head="enable subgroups;")
    with pytest.raises(mw.CompileError, match=r"(?s)<source>:3:.*Metal refused.*64-bit integers"):
        gpu.compile(None, source)


def test_a_timer_adds_the_gpu_times_of_its_own_command_buffers(fresh, monkeypatch):
    monkeypatch.setattr(stand_in.CommandBuffer, "GPUStartTime", lambda self: 100.0)
    monkeypatch.setattr(stand_in.CommandBuffer, "GPUEndTime", lambda self: 100.25)
    _, launch = counter(fresh)
    fresh.dispatch(*launch)
    with mw.timer() as timer:
        fresh.dispatch_many([launch])
        fresh.dispatch_many([launch])
    assert (timer.seconds, timer.is_device_time) == (0.5, True)


@pytest.mark.parametrize(
    ("omitted", "words"),
    [
        ("setBuffer_offset_atIndex_", "missing buffer binding at index 0"),
        ("setBytes_length_atIndex_", "missing buffer binding at index 30"),
        ("setThreadgroupMemoryLength_atIndex_", "threadgroup memory at index 0"),
        ("endEncoding", "still open"),
    ],
)
def test_the_stand_in_notices_an_omitted_call(fresh, monkeypatch, omitted, words):
    monkeypatch.setattr(stand_in.ComputeEncoder, omitted, lambda *arguments: None)
    kernel = mw.Kernel(KERNELS["plain_tile_reverse"].read_text(), backend=fresh)
    with pytest.raises(MisuseError, match=words):
        kernel(x=np.zeros(64, np.float32), y=np.zeros(64, np.float32))


def test_a_batch_that_cannot_be_encoded_does_not_block_later_work(fresh, monkeypatch):
    y, launch = counter(fresh)
    with monkeypatch.context() as patch:
        patch.delattr(stand_in.ComputeEncoder, "setBytes_length_atIndex_")
        with pytest.raises(AttributeError):
            fresh.dispatch_many([launch])
    fresh.dispatch(*launch)
    assert fresh.read_buffer(y)[0] == 1
