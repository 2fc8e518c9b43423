"""What aborts, crashes or hangs bare wgpu-py is an exception here, or simply works."""

import sys
import textwrap

import pytest

from tests.subprocesses import NOT_POSING, run_python
from tests.targets import DRIVER_TARGETS, TARGETS, skip_on_a_real_gpu

pytestmark = [pytest.mark.device, pytest.mark.any_driver]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's process controls")

# Mesa 22 ends any loop, so a vast grid keeps the kernel running there too.
ENDLESS = """
endless = mw.Kernel(shader("loop { if atomicAdd(&y, 2u) == 1u { break; } }", "y: atomic<u32>", size=64))
y = endless.buffer("y", 0)
def start_endless():
    endless(mw.Workgroups(60000), y=y)
"""


@pytest.fixture(params=DRIVER_TARGETS)
def survive(request):
    def run(code, before=""):
        opening = f"from tests.targets import open_target\ngpu = open_target({request.param!r})\n"
        opening += "default = mw.use(gpu); default.__enter__()\n"
        environment = NOT_POSING if "software_only" in request.fixturenames else None
        return run_python(opening + before + textwrap.dedent(code), environment)

    return run


@pytest.fixture
def software_only(survive, request):
    skip_on_a_real_gpu(request.node.callspec.params["survive"])


def test_empty_released_and_foreign_buffers(survive):
    survive("""
        double = mw.Kernel(DOUBLE)
        x, y = gpu.create_buffer([1.0]), gpu.create_buffer_uninit(1)
        double(64, x=gpu.create_buffer_uninit(0), y=gpu.create_buffer_uninit(0))
        double(x=x, y=y)
        x.release()
        gpu.create_buffer([5.0]).release()
        gpu.trim()
        with pytest.raises(mw.BindingError):
            double(x=x, y=y)
        foreign = mw.init("interpreter").create_buffer([1.0])
        with pytest.raises(mw.BindingError):
            gpu.dispatch(gpu.compile(None, DOUBLE), [foreign, y], 1)
        result = gpu.read_buffer(y)
        y.release()
        gpu.trim()
        assert result[0] == 2
    """)


def test_a_lost_device_raises_and_can_be_opened_again(survive):
    survive("""
        from wgpu.backends.wgpu_native._ffi import lib
        increment, y = mw.Kernel(INCREMENT), gpu.create_buffer(np.uint32([0]))
        increment(y=y)
        lib.wgpuDeviceDestroy(gpu._device.driver.native._device)
        for action in (lambda: gpu.read_buffer(y), lambda: increment(y=y), lambda: gpu.create_buffer([1])):
            with pytest.raises(mw.DeviceLostError):
                action()
        again = mw.init("wgpu", gpu.capabilities.api)
        assert again.read_buffer(again.create_buffer([3])) == 3
    """)


@linux_only
@pytest.mark.usefixtures("software_only")
def test_out_of_memory_frees_the_pool_then_raises_and_loses_nothing(survive):
    survive("""
        import resource
        kept = gpu.create_buffer([1.0, 2.0])
        gpu.read_buffer(kept)
        pages = int(open("/proc/self/statm").read().split()[0])
        limit = pages * resource.getpagesize() + (1500 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        held = []
        with pytest.raises(mw.AllocationError, match="Out of memory"):
            for _ in range(8):
                held.append(gpu.create_buffer_uninit(1000 << 20, np.uint8))
        assert held
        held.clear()
        gpu.create_buffer_uninit(800 << 20, np.uint8)
        assert gpu.read_buffer(kept).tolist() == [1, 2]
    """)


def test_deep_source_on_a_small_stack(survive):
    survive("""
        import threading
        from concurrent.futures import ThreadPoolExecutor

        def work():
            for deep in ("(" * 20000 + "1" + ")" * 20000, "+".join(["y"] * 20000), "-" * 1000 + "y"):
                with pytest.raises(mw.CompileError):
                    mw.Kernel(shader(f"y = {deep};", "y: i32"))
            chain = "".join(f"let v{n + 1} = v{n} + y;" for n in range(3000))
            y = np.ones((), np.int32)
            mw.Kernel(shader(f"let v0 = y; {chain} y = v3000 {'+ y' * 150};", "y: i32"))(1, y=y)
            assert y == 3151

        threading.stack_size(512 << 10)
        ThreadPoolExecutor(1).submit(work).result()
    """)


@pytest.mark.usefixtures("software_only")
def test_an_endless_kernel_yields_to_a_timeout_and_to_ctrl_c_and_the_process_exits(survive):
    survive(
        """
        import signal, threading
        start_endless()
        for _ in range(2):
            with pytest.raises(mw.DispatchError, match="timed out"):
                gpu.synchronize(timeout=0.3)
            start_endless()
        for action in (lambda: gpu.read_buffer(y), gpu.synchronize):
            threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
            with pytest.raises(KeyboardInterrupt):
                action()
        """,
        ENDLESS,
    )


@linux_only
@pytest.mark.parametrize("target", TARGETS)
def test_real_signals_neither_lose_nor_repeat_a_launch(target):
    """A signal also lands between a line's instructions, and in the libraries that the package calls."""
    run_python(f"""
        import random, signal
        from tests.targets import open_target
        gpu = open_target({target!r})
        x, data = mw.zeros(4, mw.int32, backend=gpu), np.arange(1 << 20, dtype=np.int32)
        large, returned = gpu.create_buffer(data), 0

        def count(times):
            global x, returned
            for _ in range(times):
                x += 1
                returned += 1
                gpu.submit()
            return x.tolist()[0]

        def transfer():
            gpu.write_buffer(large, data)
            return gpu.read_buffer(large)

        count(2)
        random.seed(0)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for action in [lambda: count(5), transfer] * 25:
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-4, 3e-3))
                for _ in range(1000):
                    action()
            gpu.synchronize(timeout=60)
            assert count(0) - returned in (0, 1)
            returned = count(0)
        assert (transfer() == data).all()

        def report(*_):
            x.numpy()
            signal.setitimer(signal.ITIMER_REAL, 0.001)

        signal.signal(signal.SIGALRM, report)
        report()
        for _ in range(40):
            count(5)
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        assert count(0) == returned
    """)


@linux_only
def test_a_host_that_runs_out_of_memory_gives_an_allocation_error():
    run_python("""
        import resource
        gpu, count = mw.init("interpreter"), 30 << 20
        double, host = mw.Kernel(DOUBLE, backend=gpu), np.zeros(count)
        buffer, x = gpu.create_buffer_uninit(count), mw.ones(1, backend=gpu)
        limit = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + (100 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        for action in (
            lambda: gpu.read_buffer(buffer),
            lambda: gpu.write_buffer(buffer, host),
            lambda: gpu.create_buffer(host[::2]),
            lambda: gpu.create_buffer_uninit(count),
            lambda: double(x=host, y=buffer),
            lambda: double.buffer("x", host),
            lambda: mw.asarray(host, mw.float32, backend=gpu),
            mw.broadcast_to(x, (count,)).numpy,
        ):
            with pytest.raises(mw.AllocationError, match="Out of memory"):
                action()
        assert x.tolist() == [1]
    """)


@linux_only
def test_a_forked_child_gets_an_error_and_exits(survive):
    survive("""
        import os, sys
        increment, y = mw.Kernel(INCREMENT), gpu.create_buffer(np.uint32([0]))
        increment(y=y)
        gpu.synchronize()
        if os.fork() == 0:
            for action in (lambda: increment(y=y), lambda: gpu.read_buffer(y), lambda: mw.init("wgpu")):
                with pytest.raises(mw.GpuError, match="spawn"):
                    action()
            sys.exit(7)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
        increment(y=y)
        assert gpu.read_buffer(y)[0] == 2
    """)


def test_exit_with_work_under_way(survive):
    survive("""
        increment, y = mw.Kernel(INCREMENT), gpu.create_buffer(np.zeros(1 << 22, np.uint32))
        for _ in range(3):
            increment(y=y)
    """)


def test_uploads_with_no_launch_are_not_all_held(survive):
    survive("""
        buffer, data = gpu.create_buffer_uninit(1 << 16), np.ones(1 << 16, np.float32)
        held = []
        for step in range(200):
            gpu.write_buffer(buffer, data * step)
            held.append(gpu._device.driver.submitter.unsent_bytes)
        assert 0 < max(held) < 16 << 20
        assert gpu.read_buffer(buffer)[-1] == 199
    """)


@pytest.mark.parametrize("target", TARGETS)
def test_reads_of_any_size_work_while_python_shuts_down(target):
    output = run_python(f"""
        import atexit, os, threading
        from tests.targets import open_target
        x = mw.ones(1 << 21, backend=open_target({target!r}))

        def report(when, x=x, write=os.write):
            write(1, f"{{when}} {{x.numpy().sum():.0f}} {{(x[:3] * 2).sum().item():.0f}}, ".encode())

        class Late:
            def __del__(self, report=report):
                report("finalizer")

        late = Late()
        atexit.register(report, "atexit")
        threading.Thread(target=lambda: (threading.main_thread().join(), report("thread"))).start()
    """)
    assert output.stdout == "thread 2097152 6, atexit 2097152 6, finalizer 2097152 6, ", output.stderr


def test_a_result_that_is_still_pending_at_exit_can_be_read_by_a_finalizer():
    output = run_python("""
        import os

        class Late:
            def __del__(self, write=os.write):
                write(1, b"%d %d" % (self.x.tolist()[2], self.x.max().item()))

        late = Late()
        late.x = mw.arange(3) * 2
    """)
    assert output.stdout == "4 4", output.stderr
