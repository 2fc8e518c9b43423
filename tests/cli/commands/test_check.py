from pathlib import Path

import pytest

from tests.cli.invoking import cli
from tests.sources import DOUBLE, ROOT, shader

pytestmark = pytest.mark.usefixtures("folder")


def test_every_entry_point_of_every_file_is_compiled(gpu):
    Path("sub").mkdir()
    Path("a.wgsl").write_text("fn {")
    Path("sub/b.wgsl").write_text(DOUBLE + "\n@compute @workgroup_size(1) fn other() { y[0] = 1; }")
    Path("sub/c.wgsl").write_text(DOUBLE.replace("2 * x[i]", "i"))
    result = cli("check", ".")
    assert result.exit_code == 1
    assert result.stdout == "ok  sub/b.wgsl: main\nok  sub/b.wgsl: other\n3 files: 2 errors, 0 warnings.\n"
    assert "a.wgsl:1:" in result.stderr
    assert "sub/c.wgsl:5:" in result.stderr


@pytest.mark.parametrize(
    ("source", "warning"),
    [
        (shader("", size=512), "WebGPU's default limit is 256"),
        (shader("t[i] = 1;", head="var<workgroup> t: array<f32, 4097>;"), "WebGPU's default limit is 16384"),
        (shader("y = 1;", "y: f16", head="enable f16;"), "optional feature `f16`"),
        (shader("y = subgroupAdd(i);", "y: u32"), "optional feature `subgroups`"),
        (shader("y = 1;", "y: f64"), "Metal has no f64"),
        (shader("y = N;", "y: u32", head="override N: u32;"), "`N` has no default"),
        ("fn half(x: f32) -> f32 { return x / 2; }", "no compute entry point"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_would_not_port_is_a_warning_and_fails_only_if_strict(source, warning):
    Path("k.wgsl").write_text(source)
    result = cli("check", "k.wgsl")
    assert warning in result.stderr
    assert (result.exit_code, cli("check", "k.wgsl", "--strict").exit_code) == (0, 1)


def test_a_file_of_helpers_is_type_checked():
    Path("k.wgsl").write_text("fn half(x: f32) -> u32 { return x / 2; }")
    assert cli("check", "k.wgsl").exit_code == 1


def test_an_override_goes_to_the_files_that_declare_it():
    Path("a.wgsl").write_text(DOUBLE)
    Path("b.wgsl").write_text(shader("", size="WG", head="override WG: u32;"))
    assert cli("check", ".", "--set=WG=64", "--strict").exit_code == 0
    result = cli("check", ".", "--set=GW=64")
    assert result.exit_code == 2
    assert "no file declares" in result.stderr


def test_the_examples_port_whatever_the_driver_here_warns_of(native):
    result = cli("check", ROOT / "examples", "--strict")
    assert (result.exit_code, result.stderr) == (0, "")


def test_strict_fails_on_what_browsers_refuse_even_where_no_kernel_calls_it():
    Path("k.wgsl").write_text(DOUBLE + "\nfn unused(n: u32) -> u32 { return n & 1 + 2; }")
    result = cli("check", "k.wgsl")
    assert result.stderr.count("browsers refuse") == 1
    assert (result.exit_code, cli("check", "k.wgsl", "--strict").exit_code) == (0, 1)


def test_a_fragment_function_is_type_checked_and_the_rest_is_said_to_be_unchecked():
    paint = "\n@fragment fn paint() -> @location(0) vec4f { return vec4f(1); }"
    Path("k.wgsl").write_text(DOUBLE + paint)
    result = cli("check", "k.wgsl", "--strict")
    assert result.exit_code == 0
    assert "not checked  k.wgsl:" in result.stdout
    assert "`paint` is a fragment function" in result.stdout
    Path("k.wgsl").write_text(DOUBLE + paint.replace("vec4f(1)", "1u"))
    assert cli("check", "k.wgsl").exit_code == 1


def test_no_file_ends_the_check_of_a_folder(monkeypatch):
    from metalwgsl.cli.commands import checking

    Path("a.wgsl").symlink_to("nowhere")
    Path("b.wgsl").write_text(DOUBLE)
    Path("c.wgsl").write_text(DOUBLE)
    monkeypatch.setattr(checking, "check_module", lambda file: [[]][file.path.name == "b.wgsl"])
    result = cli("check", ".")
    assert result.stdout == "ok  c.wgsl: main\n3 files: 2 errors, 0 warnings.\n"
