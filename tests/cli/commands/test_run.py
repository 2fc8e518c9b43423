import json
from pathlib import Path

import numpy as np
import pytest

from tests.cli.invoking import cli, outputs, refusal, strict_json
from tests.sources import DOUBLE, shader

SCALE = shader(
    "if i < arrayLength(&y) { y[i] = p.a * x[i] + p.v.y + SHIFT; }",
    "read x: array<f32>",
    "y: array<f32>",
    "uniform p: P",
    size=4,
    head="struct P { a: f32, _pad0: f32, v: vec2f } override SHIFT = 0.0;",
)
COUNT = shader("atomicAdd(&n, 1u);", "n: atomic<u32>", size="2, 2")
TWO_ENTRIES = shader("y = 1;", "y: u32") + "@compute @workgroup_size(1) fn other() { y = 2; }"

pytestmark = pytest.mark.usefixtures("folder")


def kernel(text, name="k.wgsl"):
    Path(name).write_text(text)
    return name


def test_json_has_the_backend_the_adapter_and_the_outputs_alone(gpu):
    result = cli("run", kernel(SCALE), "--in", "x=1,2,3", "--in", "p.a=2", "--in", "p.v=0,10", "--json")
    expected = {"backend": gpu.name, "adapter": gpu.capabilities.adapter, "outputs": {"y": [12, 14, 16]}}
    assert strict_json(result.stdout) == expected


def test_a_bare_run_fills_the_arrays_and_says_so(native):
    text = cli("run", kernel(DOUBLE)).stdout
    for words in ("Filled `x` with arange:64", "Filled `y` with zeros:64", "[0.0, 2.0, 4.0, ", "126.0]"):
        assert words in text
    assert native.capabilities.adapter in text
    assert "of device time" in text


def test_a_uniform_with_no_value_lists_the_flags_to_add():
    assert refusal(kernel(SCALE)).endswith("Add:\n  --in p.a=VALUE\n  --in p.v=X,Y\n")


@pytest.mark.parametrize(
    ("value", "numbers"),
    [
        ("-1.5", [-1.5]),
        ("1, 2e3,0x10,", [1, 2000, 16]),
        ("1 2", [1, 2]),
        ("[[1,2],[3,4]]", [1, 2, 3, 4]),
        ("[]", []),
        ("nan,inf", ["NaN", "Infinity"]),
        ("zeros:2", [0, 0]),
        ("ones:2*3", [1] * 6),
        ("arange:1_000", list(range(1000))),
    ],
)
def test_lists_and_generators(holder, value, numbers):
    assert outputs(holder(), "--in", f"data={value}") == {"data": numbers}


@pytest.mark.parametrize(("kind", "mean", "deviation"), [("rand", 0.5, 12**-0.5), ("randn", 0, 1)])
def test_random_inputs_have_their_distribution_and_repeat(holder, kind, mean, deviation):
    first, second = (outputs(holder(), f"--in=data={kind}:1e4")["data"] for _ in range(2))
    assert first == second
    np.testing.assert_allclose([np.mean(first), np.std(first)], [mean, deviation], atol=0.03)


def test_a_later_flag_sets_one_field_of_every_element(holder):
    bodies = holder("array<B>", "struct B { at: vec2f, mass: f32 }")
    found = outputs(bodies, "--in=data=1,2,3,4,5,6", "--in=data.mass=9")
    assert found == {"data": [{"at": [1, 2], "mass": 9}, {"at": [4, 5], "mass": 9}]}


def test_a_struct_that_ends_in_an_array(holder):
    value = {"count": 2, "items": [[1, 2, 3], [4, 5, 6]]}
    listing = holder("L", "struct L { count: u32, items: array<vec3f> }")
    assert outputs(listing, f"--in=data={json.dumps(value)}") == {"data": value}
    assert "data.count: u32 = 2" in cli("run", listing, f"--in=data={json.dumps(value)}").stdout


def test_long_results_are_shown_by_their_ends(holder):
    text = cli("run", holder(), "--in=data=arange:1000").stdout
    assert "999.0]" in text
    assert "500.0" not in text
    assert "min 0.0, max 999.0, mean 499.5" in text
    rows = cli("run", holder("array<B>", "struct B { n: u32 }"), "--in=data=arange:100").stdout.splitlines()
    assert [row.split() for row in rows[6:9]] == [["4", "4"], ["..."], ["95", "95"]]


@pytest.mark.parametrize(
    ("flags", "threads"),
    [([], 4), (["--threads=5,3"], 24), (["--threads=6x4"], 24), (["--workgroups=1,2,3"], 24)],
)
def test_grids(flags, threads):
    assert outputs(kernel(COUNT), *flags) == {"n": threads}


def test_entry_points_overrides_defines_and_includes():
    assert outputs(kernel(TWO_ENTRIES), "--entry=other") == {"y": 2}
    assert "--entry NAME" in refusal("k.wgsl")
    Path("lib").mkdir()
    kernel("const C = 100;", "lib/c.wgsl")
    kernel(shader("y = A + B + C;", "y: i32", head='#include "c.wgsl"\noverride A: i32;'))
    assert outputs("k.wgsl", "--set", "A=-1", "-D", "B=20", "-I", "lib") == {"y": 119}
    assert "Add --set A=VALUE" in refusal("k.wgsl", "-DB", "-Ilib")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_a_kernel_saved_on_windows(encoding):
    Path("k.wgsl").write_text(f"//! run: --in x=1,2\n// Größe\n{DOUBLE}", encoding, newline="\r\n")
    assert outputs("k.wgsl") == {"y": [2, 4]}


def test_a_comment_holds_defaults_and_flags_outweigh_them():
    Path("sub").mkdir()
    Path("sub/x.csv").write_text("1\n2\n")
    path = kernel(
        f"//! run: --in x=x.csv --in p.a=2\n//! run: --in p.v=0,0 --set SHIFT=5\n{SCALE}", "sub/k.wgsl"
    )
    assert outputs(path) == {"y": [7, 9]}
    assert outputs(path, "--in=x=3", "--set=SHIFT=1") == {"y": [7]}
    assert "comment: --in x=x.csv --in p.v=0,0\n" in cli("run", path, "--in=p.a=1").stdout


def test_a_comment_may_choose_the_entry_point_and_the_grid():
    assert outputs(kernel(f"//! run: --entry other\n{TWO_ENTRIES}")) == {"y": 2}
    assert outputs(kernel(f"//! run: --threads 4,4\n{COUNT}")) == {"n": 16}
    assert outputs("k.wgsl", "--workgroups=2") == {"n": 8}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out y=y.npy", "cannot name a file to write"),
        ("--watch", "cannot hold --watch"),
        ("'", "malformed"),
    ],
)
def test_a_comment_cannot_write_files(folder, flags, message):
    error = refusal(kernel(f"\n//! run: {flags}\n{DOUBLE}"))
    assert "k.wgsl:2" in error
    assert message in error
    assert [path.name for path in folder.iterdir()] == ["k.wgsl"]


@pytest.mark.parametrize("steps", [1, 2, 7, 20])
def test_steps_with_a_swap(gpu, steps):
    found = outputs(kernel(DOUBLE), "--in=x=1,3", "--steps", steps, "--swap=x,y")
    assert found == {"y": [2**steps, 3 * 2**steps]}


def test_steps_show_a_progress_bar_on_a_terminal_only(monkeypatch):
    assert cli("run", kernel(COUNT), "--steps=5").stderr == ""
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "5/5" in cli("run", "k.wgsl", "--steps=5").stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--in xx=1", "Did you mean `x`?"),
        ("--in SHIFT=1", "use --set SHIFT=VALUE"),
        ("--in p.b=1", "Its fields are: a, _pad0, v"),
        ("--in p.v=1,2,3", "has 3 numbers, but `p.v` is vec2f and takes 2"),
        ("--in x=1,two", "`two` is not a number"),
        ("--in x=arnge:4", "Did you mean `arange`?"),
        ("--in x=rand:-1", "not a whole number"),
        ("--in x=", "the value is missing"),
        ("--in 1,2", "write --in NAME=VALUE"),
        ("--in x=absent.npy", "absent.npy: cannot read this file"),
        ("--out y.npy", "has no field `npy`"),
        ("--out result.npy", "name the binding too"),
        ("--out y=y.xyz", "end the file's name in"),
        ("--out y=absent/y.npy", "there is no folder absent"),
        ("--out x=both.npy --out y=both.npy", "would both go to"),
        ("--out y=- --json", "both need standard output"),
        ("--set SHIFTT=1", "no override `SHIFTT`"),
        ("--set SHIFT=big", "VALUE is a number"),
        ("--threads 1 --workgroups 1", "not both"),
        ("--threads 1e15", "too large"),
        ("--swap x,p", "`p` is not a storage buffer"),
        ("--swap x,y --in x=1 --in y=1,2", "differ in length"),
        ("--timeout 0", "above zero"),
        ("--backend cuda", "Choose from wgpu, metal, interpreter"),
        ("--sanitize --backend wgpu", "runs on the interpreter"),
    ],
)
def test_a_fault_in_the_flags_has_status_2_and_names_its_cause(flags, message):
    assert message in refusal(kernel(SCALE), "--in=p=zeros", *flags.split())


def test_a_fault_in_the_kernel_has_status_1_and_its_text_stays_text():
    error = refusal(kernel(shader("y[i] = absent; /* [bold]\x1b[2J */", "y: array<f32>")), status=1)
    assert "k.wgsl:4:" in error
    assert "[bold]\\x1b[2J" in error


def test_a_failed_write_leaves_the_old_file_whole(folder, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    Path("y.csv").write_text("kept")
    monkeypatch.setattr(Path, "replace", full_disk)
    assert "y.csv: No space left" in refusal(kernel(DOUBLE), "--out=y=y.csv")
    assert {path.name for path in folder.iterdir()} == {"k.wgsl", "y.csv"}
    assert Path("y.csv").read_text() == "kept"


def test_the_sanitizer_reports_by_line_and_saves_nothing():
    path = kernel(shader("\ny[0] = 1;\nif x[i + 1] > 0 {}", "read x: array<f32>", "y: array<f32>", size=2))
    result = cli("run", path, "--in=x=1,2", "--sanitize", "--json", "--out=y=y.npy")
    findings = strict_json(result.stdout)["findings"]
    assert {(each["kind"], each["line"]) for each in findings} == {("race", 6), ("out-of-bounds", 7)}
    assert result.exit_code == 1
    assert not Path("y.npy").exists()
    assert "k.wgsl:6: race" in cli("run", path, "--sanitize").stdout


def test_a_sound_kernel_passes_the_sanitizer():
    result = cli("run", kernel(DOUBLE), "--sanitize", "--steps=3", "--swap=x,y")
    assert result.exit_code == 0
    assert "found no faults" in result.stdout


def test_debug_comments_run_only_when_asked(native):
    path = kernel(shader('y[i] += 1;\n//! print "y={}", y[i]\n//! assert y[i] < 3\n', "y: array<u32>"))
    assert outputs(path, "--in=y=5") == {"y": [6]}
    assert outputs(path, "--in=y=0", "--debug") == {"y": [1]}
    assert "y=1\n[0, 0, 0] y=2\n" in cli("run", path, "--in=y=0", "--debug", "--steps=2").output
    Path("y.csv").write_text("kept")
    assert "k.wgsl:6" in refusal(path, "--in=y=5", "--debug", "--out=y=y.csv", status=1)
    assert Path("y.csv").read_text() == "kept"
