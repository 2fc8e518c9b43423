import itertools
import json
import time
import uuid
from xml.etree import ElementTree

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.backends.wgpu.submission import MAX_TIMED_PASSES
from tests.sources import DOUBLE, INCREMENT, shader
from tests.targets import is_on_a_cpu

LONG = shader("for (var n = 0u; n < 300u; n++) { y[i] = y[i] * 3u + n; }", "y: array<u32>", size=64)


def named(source, name):
    """A kernel that no earlier test has compiled."""
    return mw.Kernel(source.replace("fn main", f"fn {name}") + f"// {uuid.uuid4()}")


def test_it_counts_what_the_block_did_and_nothing_else(gpu):
    double, y = named(DOUBLE, "double"), gpu.create_buffer_uninit(100)
    double(x=np.ones(100, np.float32), y=y)
    with mw.profile() as p:
        increment, counts = named(INCREMENT, "increment"), gpu.create_buffer(np.zeros(8, np.uint32))
        increment(y=counts)
        double(x=np.ones(100, np.float32), y=y)
        gpu.synchronize()
        increment(y=counts)
        assert gpu.read_buffer(counts).tolist() == [2] * 8
    increment(y=counts)
    gpu.synchronize()
    assert [launch.name for launch in p.launches] == ["increment", "double", "increment"]
    assert (p.compiles, p.waits, p.uploaded, p.downloaded) == (1, 2, 32 + 400, 32)
    assert p.is_device_time == ("timestamps" in gpu.capabilities.features)


def short_and_long_in_turn(gpu):
    """The profiled launches of three rounds, and the host's time for them."""
    short, long = named(INCREMENT, "short"), named(LONG, "long")
    few, many = (gpu.create_buffer(np.zeros(size, np.uint32)) for size in (1, 1 << 15))
    short(y=few), long(y=many), gpu.synchronize()
    start = time.perf_counter()
    with mw.profile() as p:
        for _ in range(3):
            short(y=few), long(y=many)
    return p.launches, time.perf_counter() - start


def test_launches_have_their_own_times_in_order_within_the_block(gpu):
    launches, elapsed = short_and_long_in_turn(gpu)
    assert [each.name for each in launches] == ["short", "long"] * 3
    seconds = [each.seconds for each in launches]
    assert 0 < min(seconds[::2]) < min(seconds[1::2])  # A busy machine only adds to a time.
    assert all(a.start <= b.start for a, b in itertools.pairwise(launches))
    assert sum(seconds) < elapsed
    assert -1 < launches[0].start < elapsed


def test_after_a_draw_the_work_falls_within_its_launch_and_not_before_it(native):
    if not is_on_a_cpu(native):
        pytest.skip("on a real GPU, this launch is no longer than the pause before it")
    mw.Texture(np.zeros((2, 2)), "depth32float").numpy()  # Its upload is a draw.
    launches, _ = short_and_long_in_turn(native)
    shorts, longs = launches[::2], launches[1::2]
    pauses = [long.start - short.start - short.seconds for short, long in zip(shorts, longs, strict=True)]
    assert min(pauses) < min(long.seconds for long in longs)


def test_tensor_operations_and_replays_are_listed_by_name(gpu):
    x = mw.asarray(np.arange(64, dtype=np.float32))
    with mw.profile() as capturing, mw.capture() as graph:
        y = mw.cumulative_sum(x)
    with mw.profile() as p:
        graph.replay(2)
    assert capturing.launches == []
    assert len(p.launches) == 2 * len(graph)
    assert "scan" in p.launches[-1].name
    assert y[-1].item() == 2016


def test_a_main_goes_by_its_file(native, tmp_path):
    (tmp_path / "bump.wgsl").write_text(INCREMENT)
    with mw.profile() as p:
        mw.load(tmp_path / "bump.wgsl")(y=np.uint32([0]))
    assert [launch.name for launch in p.launches] == ["bump"]


def test_profiles_and_timers_nest_and_outlast_the_query_set(native):
    kernel, y = mw.Kernel(INCREMENT), native.create_buffer(np.uint32([0]))
    with mw.profile() as outer:
        kernel(y=y)
        with mw.timer() as timer, mw.profile() as inner:
            for _ in range(MAX_TIMED_PASSES + 5):
                kernel(y=y)
    assert (len(outer.launches), len(inner.launches)) == (MAX_TIMED_PASSES + 6, MAX_TIMED_PASSES + 5)
    assert timer.seconds == pytest.approx(sum(launch.seconds for launch in inner.launches))
    assert native.read_buffer(y)[0] == MAX_TIMED_PASSES + 6


def test_the_table_the_page_and_the_trace_agree(native, tmp_path):
    (tmp_path / "a&b.wgsl").write_text(INCREMENT)
    y = native.create_buffer(np.uint32([0]))
    with mw.profile() as p:
        kernel = mw.load(tmp_path / "a&b.wgsl")
        for _ in range(3):
            kernel(y=y)
        native.read_buffer(y)
    heading, row, *summary = str(p).splitlines()
    assert (heading.split()[:2], row.split()[:2], row.split()[-1]) == (
        ["kernel", "launches"],
        ["a&b", "3"],
        "100%",
    )
    assert "Downloaded: 4 bytes" in summary[-1]
    page = ElementTree.fromstring(p._repr_html_().partition("<p>")[0])
    assert [cell.text for cell in page[1]][:2] == ["a&b", "3"]

    p.save(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    slices = [(tracks[event["tid"]], event["name"]) for event in events if event["ph"] == "X"]
    assert slices == [("host", "compile a&b"), ("host", "read"), *[(native.capabilities.adapter, "a&b")] * 3]
    assert events[-1]["dur"] == pytest.approx(p.launches[-1].seconds * 1e6)


def test_an_empty_block_and_an_unfinished_one(native):
    with mw.profile() as p:
        with pytest.raises(mw.DispatchError, match="after"):
            _ = p.launches
        assert "not ended" in repr(p)
    assert (p.launches, p.waits) == ([], 0)
    assert "Launches: 0" in str(p)


def test_an_error_in_the_block_leaves_later_launches_untimed(gpu):
    kernel, y = mw.Kernel(INCREMENT), gpu.create_buffer(np.uint32([0]))
    with pytest.raises(ZeroDivisionError), mw.profile():
        kernel(y=y), 1 / 0
    kernel(y=y)
    with mw.profile() as p:
        kernel(y=y)
    assert (len(p.launches), gpu.read_buffer(y)[0]) == (1, 3)
