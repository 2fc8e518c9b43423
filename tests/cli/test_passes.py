import numpy as np
import pytest

from tests.cli.invoking import cli, outputs, refusal

SOURCE = """
struct Work { total: atomic<u32>, groups: array<u32, 3> }
override factor = 2u;
@group(0) @binding(0) var<storage, read_write> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> b: array<u32>;
@group(0) @binding(2) var<storage, read_write> work: Work;
@group(0) @binding(3) var<uniform> add: u32;
@compute @workgroup_size(1) fn scale(@builtin(global_invocation_id) id: vec3u) { b[id.x] = a[id.x] * factor; }
@compute @workgroup_size(1) fn shift(@builtin(global_invocation_id) id: vec3u) { b[id.x] += add; }
@compute @workgroup_size(1) fn plan() { work.groups = array(b[0], 1, 1); }
@compute @workgroup_size(1) fn count() { atomicAdd(&work.total, 1u); }
"""


@pytest.fixture
def passes(folder):
    def passes(comments=""):
        (folder / "passes.wgsl").write_text(comments + SOURCE)
        return "passes.wgsl"

    return passes


def test_passes_run_in_order_each_with_its_own_threads(passes):
    flags = ["--pass=scale:a.length", "--pass=shift:2", "--pass=shift:1", "--in=a=1,2,3", "--in=add=10"]
    assert outputs(passes(), *flags, "--set=factor=3") == {"a": [1, 2, 3], "b": [23, 16, 9]}


def test_arrays_with_no_input_follow_the_largest_pass(passes):
    found = outputs(passes(), "--pass=scale:2", "--pass=shift:5", "--pass=shift", "--in=add=1")
    assert found["b"] == [2] * 5


def test_steps_swap_after_all_the_passes(passes):
    flags = ["--pass=scale", "--pass=shift", "--in=a=1,2", "--steps=3", "--swap=a,b", "--out=b"]
    assert outputs(passes(), *flags, "--in=add=1") == {"b": [15, 23]}
    assert outputs(passes(), *flags, "--in=add=step") == {"b": [12, 20]}


def test_a_pass_takes_its_grid_from_a_field(passes):
    flags = ["--pass=scale", "--pass=plan", "--pass=count:@work.groups", "--in=a=3", "--out=work.total"]
    assert outputs(passes(), *flags, "--steps=2", "--sanitize") == {"work.total": 12}


def test_comments_hold_the_passes_and_flags_replace_them(passes):
    file = passes(
        "//! run: --in a=1,2 --out b\n//! run: --pass scale --pass shift\n"
        "//! run: --entry shift --in add=5 --threads 1 --steps 2\n"
    )
    assert outputs(file) == {"b": [7, 4]}
    assert outputs(file, "--pass=scale") == {"b": [2, 4]}
    assert outputs(file, "--entry=shift") == {"b": [10]}


def test_the_sanitizer_follows_the_passes(passes):
    result = cli("run", passes(), "--pass=scale", "--pass=shift:3", "--in=a=1,2", "--in=add=1", "--sanitize")
    assert result.exit_code == 1
    assert "passes.wgsl:9" in result.output


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--pass=scael"], "no compute entry point `scael`"),
        (["--pass=scale", "--entry=scale"], "not both"),
        (["--pass=scale:1,2,3,4"], "--pass scale: takes one to three"),
        (["--pass=scale", "--pass=plan", "--in=c=1"], "has no binding `c`"),
        (["--pass=count:@add"], "storage buffer"),
        (["--pass=scale", "--pass=shift"], "no value for `add`"),
        ([], "--pass"),
    ],
)
def test_a_bad_pass_is_refused(passes, flags, message):
    assert message in refusal(passes(), *flags)


def test_a_prelude_comes_from_a_flag_or_a_comment(folder):
    (folder / "sub").mkdir()
    (folder / "sub/common.wgsl").write_text("@group(0) @binding(0) var<storage, read_write> out: u32;")
    body = "@compute @workgroup_size(1) fn main() { out = ${N}; }"
    (folder / "bare.wgsl").write_text(body)
    (folder / "sub/own.wgsl").write_text(f"//! run: --prelude common.wgsl -D N=2\n{body}")
    assert outputs("bare.wgsl", "--prelude=sub/common.wgsl", "-DN=1") == {"out": 1}
    assert outputs("sub/own.wgsl") == {"out": 2}
    assert cli("check", "bare.wgsl", "--prelude=sub/common.wgsl", "-DN=1").exit_code == 0


def test_a_struct_of_one_array_is_read_and_saved_as_that_array(holder, folder):
    file = holder("All", "struct P { at: vec2f, n: u32 } struct All { items: array<P> }")
    expected = {"data": {"items": [{"at": [1, 2], "n": 3}]}}
    np.save("in.npy", np.array([((1, 2), 3)], [("at", "f4", 2), ("n", "u4")]))
    (folder / "in.csv").write_text("n,at.x,at.y\n3,1,2\n")
    for value in [
        "in.npy",
        "in.csv",
        "1,2,3",
        '[{"at": [1, 2], "n": 3}]',
        '{"items": [{"at": [1, 2], "n": 3}]}',
    ]:
        assert outputs(file, f"--in=data={value}") == expected
    outputs(file, "--in=data=1,2,9", "--in=data.n=3", "--out=data=out.csv", "--out=data=out.npz")
    assert np.load("out.npz")["data"]["n"].tolist() == [3]
    assert outputs(file, "--in=data=out.csv") == outputs(file, "--in=out.npz") == expected


def test_a_struct_of_one_plain_array_is_saved_with_no_record_round_it(holder):
    file = holder("V", "struct V { values: array<vec3f> }")
    np.save("in.npy", np.ones((2, 3), np.float32))
    outputs(file, "--in=data=in.npy", "--out=data=out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), np.ones((2, 3), np.float32), strict=True)
