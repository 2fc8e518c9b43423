"""What wgpu does on Metal and nowhere else, planted in lavapipe."""

import re
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import metalwgsl as mw
from metalwgsl.backends.wgpu import clock, driver, native, pipelines, submission, transfers
from metalwgsl.cli.doctor.checks import all_checks
from metalwgsl.runtime.backend import device_of
from tests.mac.adapter import open_mac, shared_mac
from tests.sources import INCREMENT, ROOT, shader
from tests.subprocesses import run_python
from tests.targets import DRIVER_TARGETS, POSING_AS_A_MAC, open_target, skip_on_a_real_gpu

WGPU_TARGETS = sorted({"mac", *DRIVER_TARGETS} - {"metal"})


@pytest.fixture(autouse=True)
def _on_lavapipe():
    skip_on_a_real_gpu("native")


@pytest.fixture
def mac():
    with mw.use(shared_mac()) as gpu:
        yield gpu


@contextmanager
def dropping_one_submission(gpu):
    """As when the system kills it: wgpu says that it is done."""
    gpu.synchronize()
    device = device_of(gpu).driver.native

    def drop(commands):
        del device.submission
        return device.submission(device.finish(device.new_encoder()))

    device.submission = drop
    yield
    assert "submission" not in vars(device)


@pytest.mark.parametrize("target", WGPU_TARGETS)
@pytest.mark.parametrize("notice", ["read", "later read", "large read", "synchronize"])
def test_a_dropped_submission_raises_once_and_later_work_runs(target, notice):
    gpu = open_target(target)
    kernel = mw.Kernel(INCREMENT, backend=gpu)
    y = gpu.create_buffer(np.zeros(1 << 19 if notice == "large read" else 3, np.uint32))
    gpu.read_buffer(y)
    with dropping_one_submission(gpu):
        kernel(1, y=y)
        if notice == "later read":
            device_of(gpu).queue.submit()
            kernel(1, y=gpu.create_buffer(np.uint32([0])))
        with pytest.raises(mw.DispatchError, match="did not run"):
            gpu.synchronize() if notice == "synchronize" else gpu.read_buffer(y)
    kernel(1, y=y)
    assert gpu.read_buffer(y)[0] == 1


@pytest.mark.parametrize("target", WGPU_TARGETS)
def test_a_dropped_read_does_not_give_the_result_before_it(target):
    gpu = open_target(target)
    first, second = gpu.create_buffer([1, 2]), gpu.create_buffer([3, 4])
    gpu.read_buffer(first)
    with dropping_one_submission(gpu), pytest.raises(mw.DispatchError, match="did not run"):
        gpu.read_buffer(second)
    assert gpu.read_buffer(second).tolist() == [3, 4]


@pytest.mark.parametrize("timing", [mw.timer, mw.profile])
def test_a_pass_that_is_killed_midway_is_noticed_while_timing(mac, monkeypatch, timing):
    kernel, y = mw.Kernel(INCREMENT), mac.create_buffer(np.uint32([0]))
    encode, dispatch = submission.encode, native.dispatch

    def encode_and_die(compute_pass, entries, *rest):
        if entries:
            monkeypatch.setattr(
                native, "dispatch", lambda *_: monkeypatch.setattr(native, "dispatch", dispatch)
            )
        return encode(compute_pass, entries, *rest)

    monkeypatch.setattr(submission, "encode", encode_and_die)
    with pytest.raises(mw.DispatchError, match="did not run"), timing():
        kernel(y=y)


def test_a_workgroup_that_metal_skips_is_an_error_before_anything_runs(mac, monkeypatch):
    public = device_of(mac).driver.native.public
    create = public.create_shader_module

    def with_few_registers(code):
        skipped = int(re.search(r"@workgroup_size\((\d+)", code)[1]) > 384
        return create(code=re.sub(r"(@compute[^{]*\{)", r"\1 if true { return; }", code) if skipped else code)

    monkeypatch.setattr(public, "create_shader_module", with_few_registers)
    source = shader(
        "y[i] += by;", "y: array<u32>", "uniform by: u32", size="width", head="override width = 1u;"
    )
    y = mac.create_buffer(np.zeros(768, np.uint32))
    too_wide = mw.Kernel(source, overrides={"width": 768})
    for grid in (None, None, mw.Indirect(mac.create_buffer(np.uint32([1, 1, 1])))):
        with pytest.raises(mw.CompileError, match=r"<source>:\d+.*768 invocations.*at most 256"):
            too_wide(grid, y=y, by=1)
    fits = mw.Kernel(source, overrides={"width": 384})
    fits(y=y, by=2)
    fits(y=y, by=3)
    assert (mac.read_buffer(y) == 5).all()


def many_buffers(storage, uniform, size=1):
    reads = [f"read s{n}: u32" for n in range(storage - 1)] + [f"uniform u{n}: u32" for n in range(uniform)]
    names = [each.split()[1][:-1] for each in reads]
    source = shader(f"if i == 0u {{ y = {' + '.join(names)}; }}", "y: u32", *reads, size=size)
    return source, dict.fromkeys(names, 1)


def test_buffers_of_all_kinds_share_31_slots_and_going_over_loses_nothing(mac):
    y = np.zeros((), np.uint32)
    with pytest.raises(mw.CompileError, match="together is 30"):
        mw.Kernel(many_buffers(25, 6)[0])
    with pytest.raises(mw.CompileError, match="buffer slots"):
        mw.Kernel(many_buffers(24, 6, size=512)[0])
    source, ones = many_buffers(24, 6)
    with pytest.raises(mw.CompileError, match="buffer slots"):
        mw.Kernel(source)(mw.Workgroups(70_000), y=y, **ones)
    mw.Kernel(source)(1, y=y, **ones)
    assert y == 29


def test_without_that_check_the_device_is_lost(monkeypatch):
    monkeypatch.setattr(pipelines, "_check_metal_slots", lambda *_: None)
    with pytest.raises(mw.DeviceLostError):
        mw.Kernel(many_buffers(24, 6, size=512)[0], backend=open_mac())


def test_a_sum_of_many_tensors_fits_the_slots(mac):
    tensors = [mw.asarray(np.float32([n, 1])) for n in range(40)]
    assert sum(tensors).tolist() == [780, 40]


def test_heavy_launches_go_in_short_submissions(mac, monkeypatch):
    sizes, encode = [], submission.encode
    monkeypatch.setattr(submission, "encode", lambda *call: sizes.append(len(call[1])) or encode(*call))
    looping = shader("for (var n = 0u; n < y[0]; n++) { y[i] += 1u; }", "y: array<u32>", size=64)
    y = mac.create_buffer(np.zeros(1 << 17, np.uint32))
    for source, expected in ((looping, [1] * 6), (INCREMENT, [6])):
        launch = mw.DispatchSpec(mac.compile(None, source), [y], 2048)
        mac.synchronize()
        sizes.clear()
        mac.dispatch_many([launch] * 6)
        assert sizes == expected


def test_timestamps_that_are_all_zero_give_way_to_the_hosts_clock(monkeypatch):
    take = clock.Clock._take_stamps
    monkeypatch.setattr(clock.Clock, "_take_stamps", lambda *call: 0 * take(*call))
    gpu = open_mac(subgroups=False)
    kernel, y = mw.Kernel(INCREMENT, backend=gpu), gpu.create_buffer(np.uint32([0]))
    with mw.timer() as timer, mw.profile() as p:
        kernel(y=y)
    assert not timer.is_device_time
    assert timer.seconds > p.launches[0].seconds > 0


def test_large_transfers_use_no_staging_buffer(mac, monkeypatch):
    monkeypatch.delattr(transfers.Transfers, "_new_staging")
    data = np.arange(3 << 19, dtype=np.uint32)
    mac.synchronize()
    y = mac.create_buffer(data)
    mw.Kernel(INCREMENT)(y=y)
    assert_array_equal(mac.read_buffer(y), data + 1)
    assert_array_equal(mw.asarray(y)[5:].numpy(), data[5:] + 1)
    mac.write_buffer(y, data[::-1])
    assert_array_equal(mac.read_buffer(y), data[::-1])


def test_the_idle_pool_shrinks_at_the_next_wait(mac, monkeypatch):
    blocks = device_of(mac).pool
    monkeypatch.setattr(blocks, "idle_limit", 3 << 20)
    held = [mac.create_buffer_uninit(1 << 18) for _ in range(8)]
    held.clear()
    mac.synchronize()
    assert blocks.idle_bytes <= 3 << 20


def test_the_compilers_stack_is_one_that_windows_allows():
    assert driver.STACK_BYTES < 0x10000000  # THREAD_MAX_STACKSIZE in CPython's thread_nt.h


def test_a_run_that_poses_as_a_mac_finds_no_other_adapter_in_any_process():
    startup = {"PYTHONPATH": str(ROOT / "tests" / "mac" / "startup"), "METALWGSL_TEST_MAC": "paravirtual"}
    code = "found = mw.init().capabilities; print(found.api, sorted({'f64', 'subgroups'} & found.features))"
    assert run_python(code, startup).stdout == "Metal []\n"
    assert (mw.init().capabilities.api == "Metal") == POSING_AS_A_MAC


@pytest.mark.parametrize("name", [name for name in all_checks() if name.startswith("built-in")])
def test_built_in_operations_run_on_the_gpu_of_a_hosted_runner(name):
    all_checks()[name](open_target("paravirtual"))
