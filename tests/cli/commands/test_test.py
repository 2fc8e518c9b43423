"""`metalwgsl test`."""

import os
import pty
import sys

import pytest

from metalwgsl.cli.commands import testing
from tests.cli.invoking import ROOT, cli, start
from tests.sources import DOUBLE, shader
from tests.testing.quick_check import elementwise

KERNELS = ROOT / "tests" / "testing" / "kernels"
REFERENCES = """
import numpy as np

def double(x): return {"y": x * 2}
def triple(x): return {"y": x * 3}
def root(x): return {"y": np.sqrt(x)}
def product(a, b): return {"c": a @ b}
def nothing(x): pass
def broken(x): return x.no_such_method()

if __name__ == "__main__":
    raise SystemExit("The file ran as a script.")
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "double.wgsl").write_text(DOUBLE)
    (tmp_path / "ref.py").write_text(REFERENCES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path


def run(*arguments, status):
    result = cli("test", "--examples", 15, "--seed", 0, *arguments)
    assert result.exit_code == status, result.output
    return result.output


def test_a_pass_says_what_was_checked_and_what_was_not():
    assert "The values were not checked" in run("double.wgsl", status=0)
    output = run("double.wgsl", "--reference", "ref.py:double", "--against", "interpreter", status=0)
    assert "Passed 15 examples" in output
    assert "the reference, the sanitizer, a second run, agreement of the backends" in output


def test_a_wrong_value_fails_unless_the_tolerance_allows_it():
    assert "differs from the reference" in run("double.wgsl", "--reference", "ref.py:triple", status=1)
    run("double.wgsl", "--reference", "ref.py:triple", "--rtol", 0.4, status=0)


def test_a_race_fails_with_no_reference():
    racy = ROOT / "examples" / "racy_scan.wgsl"
    assert "racy_scan.wgsl:27: race" in run(racy, status=1)
    run(racy, "-D", "MENDED", status=0)


def test_advice_names_flags_and_the_advice_works():
    assert "tie it: --in params.n=n" in run(KERNELS / "map.wgsl", status=1)
    run(KERNELS / "map.wgsl", "--in", "params.n=n", status=0)
    shapes = ["--shape", "sums=ceil(n/128)", "--shape", "maxima=ceil(n/128)"]
    run(KERNELS / "reduction.wgsl", *shapes, "--workgroups", "len(sums)", status=0)


def test_shapes_sizes_and_ranges(folder):
    shapes = ["--shape", "a=m,k", "--shape", "b=k,n", "--shape", "c=m,n", "--in", "dims=m,k,n"]
    flags = [*shapes, "--threads", "n,m", "--size", "k=4..16:4", "--exact"]
    run(KERNELS / "matmul.wgsl", *flags, "--reference", "ref.py:product", status=0)
    (folder / "root.wgsl").write_text(elementwise("y[i] = sqrt(abs(x[i]));"))
    root = ["root.wgsl", "--reference", "ref.py:root"]
    assert "NaN" in run(*root, status=1)
    for values in ("0..", "0..1", "4", "1,2,3"):
        run(*root, "--in", f"x={values}", status=0)


def test_checks_can_be_waived(folder):
    (folder / "first.wgsl").write_text(elementwise("y[0] = 1;"))
    assert "--allow-unwritten y" in run("first.wgsl", "--no-sanitize", status=1)
    output = run("first.wgsl", "--no-sanitize", "--no-repeat", "--allow-unwritten", "y", status=0)
    assert "sanitizer" not in output


def test_findings_can_be_ignored_by_line(folder):
    (folder / "stray.wgsl").write_text(elementwise("y[i] = x[i + 1];"))
    assert "--ignore out-of-bounds:5" in run("stray.wgsl", status=1)
    assert "ignoring out-of-bounds:5" in run("stray.wgsl", "--ignore", "out-of-bounds:5", status=0)
    for line, status in [(5, 0), (4, 1)]:
        assert cli("run", "stray.wgsl", "--sanitize", f"--ignore=out-of-bounds:{line}").exit_code == status


def test_a_pass_names_the_flags_for_what_was_not_tried(folder):
    (folder / "capped.wgsl").write_text(elementwise("y[i] = min(2 * x[i], subgroupMax(1e9));"))
    flags = ["capped.wgsl", "--reference", "ref.py:double"]
    output = run(*flags, "--subgroup-sizes", "32,64", status=0)
    assert "floats (--extreme-floats)" in output
    assert "subgroups of 4/8/16/128 on the interpreter" in output
    run(*flags, "--extreme-floats", status=1)


def test_a_kernel_that_does_not_compile_fails(folder):
    (folder / "bad.wgsl").write_text(shader("y[i] = 1.5;", "y: array<u32>"))
    assert "bad.wgsl:" in run("bad.wgsl", status=1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--reference ref.py", "FILE.py:FUNCTION"),
        ("--reference gone.py:f", "there is no file gone.py"),
        ("--reference ref.py:doubel", "Its functions are: double, triple"),
        ("--reference ref.py:nothing", "returned None"),
        ("--reference ref.py:broken", 'File "ref.py", line 9, in broken'),
        ("--reference double.wgsl:main", "SyntaxError"),
        ("--in x", "NAME=VALUE"),
        ("--in z=1", "no binding `z`"),
        ("--in x=n", "--shape"),
        ("--in x=rand:5", "is not a formula"),
        ("--size n=9..1", "write a range"),
        ("--threads 1 --workgroups 1", "not both"),
        ("--threads 1,2,3,4", "A grid is"),
        ("--rtol -1", "zero or more"),
        ("--ignore rase", "Did you mean `race`"),
        ("--subgroup-sizes 3,x", "one or more of"),
        ("--against cuda", "no backend 'cuda'"),
    ],
)
def test_a_fault_in_the_flags_has_status_2(flags, message):
    assert message in run("double.wgsl", *flags.split(), status=2)


def test_a_log_gets_progress_too(monkeypatch):
    monkeypatch.setattr(testing, "LOG_SECONDS", 0)
    assert "example 15 of 15\n" in run("double.wgsl", status=0)


def test_without_hypothesis_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "hypothesis", None)
    assert 'pip install "metalwgsl[testing]"' in run("double.wgsl", status=2)


def test_a_process_shows_progress_on_a_terminal_and_exits_at_a_timeout_leaving_no_files(folder):
    (folder / "slow.wgsl").write_text(
        elementwise("var k = 1u; while k != 0 && i == 2 { k += 2; } y[i] = f32(k);")
    )
    before = set(folder.iterdir())
    ours, theirs = pty.openpty()
    flags = ["--backend", "interpreter", "--no-sanitize", "--timeout", 1]
    with start("test", "slow.wgsl", *flags, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal:
            while b"To reproduce" not in shown:
                shown += terminal.read(4096)
            assert process.wait(60) == 1
    assert b"\rexample 2 of 100" in shown
    assert b"timed out" in shown
    assert set(folder.iterdir()) == before
