import contextlib
import time
import types

import pytest

import metalwgsl as mw
from metalwgsl.tensor import bandwidth
from tests.tensor.sanitized import sanitized


def test_the_copies_take_no_longer_than_the_call_that_makes_them(gpu):
    start = time.perf_counter()
    measured = mw.measure_bandwidth(1 << 20)
    assert 0 < (1 << 20) / measured < time.perf_counter() - start


def test_the_figure_is_the_bytes_that_were_moved_over_the_time_that_was_taken(native, monkeypatch):
    launches = []

    @contextlib.contextmanager
    def half_a_second():
        with mw.capture() as graph:
            yield types.SimpleNamespace(seconds=0.5)
        launches.append(len(graph))

    monkeypatch.setattr(bandwidth, "timer", half_a_second)
    assert mw.measure_bandwidth(4096) == launches[-1] * 2 * 4096 / 0.5


def test_the_default_size_and_an_odd_one_are_clean_under_the_sanitizer():
    with sanitized():
        assert mw.measure_bandwidth() > 0
        assert mw.measure_bandwidth(1000) > 0


def test_a_bad_size_and_a_capture_are_refused(native):
    with pytest.raises(mw.ShapeError, match="at least 16"):
        mw.measure_bandwidth(0)
    with mw.capture(), pytest.raises(mw.GpuError, match="measure the bandwidth"):
        mw.measure_bandwidth()
