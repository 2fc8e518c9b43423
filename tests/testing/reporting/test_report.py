"""What a failure says, and the script that comes with it."""

import base64
import pickle
import re
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import metalwgsl as mw
from metalwgsl.host.comparison import ulps_between
from metalwgsl.testing.reporting.literals import assignments
from metalwgsl.testing.reporting.places import place_of
from tests.sources import shader
from tests.subprocesses import run_python
from tests.testing.quick_check import doubled, elementwise, mismatch

RIGHT = "y[i] = 2 * x[i];"


def test_the_message_has_the_place_the_values_the_error_and_the_adapter():
    failure = mismatch(
        elementwise("y[i] = 2 * x[i] + select(0.0, 0.5, i >= 70);"), doubled, inputs={"x": 1}, sizes={"n": 73}
    )
    lines = [" ".join(line.split()) for line in str(failure).splitlines()]
    assert lines[:4] == [
        "`main` in <source>: `y` differs from the reference in 3 of 73 elements.",
        "first at y[70] (workgroup 1, lane 6, if each invocation has one element)",
        "expected 2.0",
        "actual 2.5",
    ]
    assert lines[4].startswith(f"error 0.5, or {2**21:,} ULPs")
    assert mw.init().capabilities.adapter in lines[5]
    assert "x float32 (73,), all 1.0" in lines
    assert str(failure).endswith(failure.snippet.rstrip())
    assert isinstance(failure, AssertionError)
    assert pickle.loads(pickle.dumps(failure)).inputs["x"].shape == (73,)


def test_a_bad_index_is_shown_with_the_wrong_value_that_it_gives():
    message = str(mismatch(elementwise("y[i] = x[i + 1];"), lambda x: x + 1))
    assert re.search("sanitizer found a fault .out-of-bounds.*Also, `y` differs", message, re.DOTALL)


def test_a_test_that_may_be_at_fault_gets_a_hint():
    untied = shader("if i < n { y[i] = 1; }", "y: array<u32>", "uniform n: u32", size=64)
    assert 'tie it: inputs={"n": "n"}' in str(mismatch(untied))
    assert 'use inputs={"y": 0}' in str(mismatch(elementwise("y[i] += 2 * x[i];"), doubled))


@pytest.mark.parametrize(
    ("wrong", "options"),
    [
        ("y[i] = 2 * x[i] + f32(i == 3);", {}),
        ("if i != 3 { y[i] = 2 * x[i]; }", {}),
        ("y[i] = 2 * x[i + u32(i == 3)];", {}),
        ("y[i] = 2 * x[i] + f32(subgroupAdd(1u) > 4);", {"reference": None, "backends": "sizes"}),
        ("\n//! assert i != 3\n" + RIGHT, {}),
    ],
    ids=["reference", "unwritten", "sanitizer", "backends", "fault"],
)
def test_the_snippet_fails_until_the_file_is_mended(tmp_path, wrong, options):
    file = tmp_path / "it's a kernel.wgsl"
    file.write_text(elementwise(wrong))
    if "backends" in options:
        options = {**options, "backends": ["interpreter", mw.init("interpreter", "subgroups of 4")]}
    snippet = mismatch(mw.load(file, debug=True), **{"reference": doubled, **options}).snippet
    with pytest.raises(AssertionError):
        exec(snippet, {})
    file.write_text(elementwise(RIGHT))
    exec(snippet, {})


def test_the_snippet_stands_alone_with_overrides_defines_and_includes(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "gain.wgsl").write_text("override GAIN: f32;")
    source = '#include "gain.wgsl"\n' + elementwise("y[i] = GAIN * x[i] + BIAS;")
    kernel = mw.Kernel(
        source,
        overrides={"GAIN": np.float32(2)},
        defines={"BIAS": 7},
        include_dirs=[tmp_path / "parts"],
        backend="interpreter",
    )
    script = tmp_path / "script.py"
    script.write_text(mismatch(kernel, doubled).snippet)
    run_python(f"""
        import runpy, sys
        with pytest.raises(AssertionError, match=r"ACTUAL: array.7."):
            runpy.run_path({str(script)!r})
        assert "hypothesis" not in sys.modules
    """)


def test_a_long_snippet_goes_to_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    x = np.random.default_rng(0).random(5000)
    failure = mismatch(elementwise("y[i] = x[i];"), doubled, inputs={"x": x})
    assert len(str(failure)) < 1500
    with pytest.raises(AssertionError):
        exec(Path(str(failure).rpartition("run ")[2]).read_text(), {})


NUMBERS = st.sampled_from(["f2", "f4", "f8", "i4", "u4", "i8", "u8"]).map(np.dtype)
RECORDS = st.just(np.dtype([("p", "f4", (3,)), ("inner", [("k", "i4")], (2,))]))
ARRAYS = npst.arrays(NUMBERS | RECORDS, npst.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=12))
COUNTING = st.builds(
    lambda n, period, type_: np.resize(np.arange(1, period, dtype=type_), n),
    st.integers(1, 99),
    st.integers(2, 99),
    NUMBERS,
)


@given(st.lists(ARRAYS | COUNTING, min_size=8, max_size=8))
def test_inputs_are_written_without_loss(values):
    names = {"np": np, "zlib": zlib, "base64": base64}
    exec("\n".join(assignments("copy", {f"f{i}": value for i, value in enumerate(values)})), names)
    for value, copy in zip(values, names["copy"].values(), strict=True):
        assert (copy.dtype, copy.shape, repr(copy.tolist())) == (
            value.dtype,
            value.shape,
            repr(value.tolist()),
        )


def test_ulps_count_the_floats_between():
    tiny = np.finfo(np.float32).smallest_subnormal
    assert ulps_between(np.float32(1), np.nextafter(np.float32(1), np.float32(0))) == 1
    assert ulps_between(-tiny, tiny) == 2
    assert ulps_between(np.float16(1), np.float16(2)) == 1024


@pytest.mark.parametrize(
    ("size", "grid", "shape", "index", "place"),
    [
        ("64", 200, (200,), (130,), "workgroup 2, lane 2,"),
        ("64", 200, (4,), (3,), "workgroup 3, lane 0, if each workgroup has one element"),
        ("64", mw.Workgroups(5), (5, 100), (4, 70), "workgroup 4, lane 6, if each workgroup has one row"),
        ("8, 8", (20, 10), (10, 20), (9, 17), "workgroup (2, 1), lane (1, 1),"),
        ("8, 8", (20, 10), (20, 10), (17, 9), "workgroup (2, 1), lane (1, 1),"),
        ("8, 8", (20, 10), (200,), (197,), "workgroup (2, 1), lane (1, 1),"),
    ],
)
def test_an_element_is_traced_to_its_workgroup_and_lane(size, grid, shape, index, place):
    info = mw.reflect(shader("y[i] = 1;", "y: array<u32>", size=size))
    assert place_of(index, shape, grid, info).startswith(place)
