"""What only a process of its own can show."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from metalwgsl.cli.app import COMMANDS
from tests.cli.invoking import cli, start, strict_json
from tests.sources import ROOT, shader
from tests.subprocesses import NO_DRIVERS
from tests.targets import skip_on_a_real_gpu

ADD_ONE = ROOT / "examples" / "add_one.wgsl"
IMPORT_LINE = r"import time:.* (\S+)\n"
ENDLESS = shader("loop { y[0] += 1; if y[1] > 0 { break; } }", "y: array<u32, 2>")


@contextmanager
def running(*arguments, **options):
    with start(*arguments, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(stream, words):
    text = ""
    for line in stream:
        text += line
        if words in line:
            return text
    raise AssertionError(f"The output ended without {words!r}:\n{text}")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(command):
    assert f"metalwgsl {command}" in cli(command, "--help").stdout.partition("Examples:")[2]


def test_help_and_inspect_do_without_wgpu():
    calls = [["--help"], *([command, "--help"] for command in COMMANDS), ["inspect", str(ADD_ONE)]]
    script = (
        "import sys; from metalwgsl.cli.app import app\n"
        f"for call in {calls}: app(call, standalone_mode=False)\n"
        "assert 'wgpu' not in sys.modules"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "entry point add_one" in result.stdout


def test_the_first_command_prints_its_result_with_no_noise_and_no_needless_import():
    with running("run", ADD_ONE, "--json", python_flags=["-X", "importtime"]) as process:
        stdout, stderr = process.communicate()
    imported = set(re.findall(IMPORT_LINE, stderr))
    assert "numpy" in imported
    assert not imported & {"numpy.ma", "csv", "difflib", "PIL", "rich", "metalwgsl.tensor"}
    stderr = re.sub(IMPORT_LINE, "", stderr)
    assert strict_json(stdout)["outputs"] == {"output": [2, 3, 4, 5]}
    assert (process.returncode, [line.split()[0] for line in stderr.splitlines()]) == (0, ["From", "Filled"])


if sys.platform == "linux":  # A Mac always has Metal.

    def test_the_first_command_works_with_no_driver_and_says_how_to_get_one():
        with running("run", ADD_ONE, env=NO_DRIVERS) as process:
            stdout, stderr = process.communicate()
        assert process.returncode == 0
        assert "[2.0, 3.0, 4.0, 5.0]" in stdout
        assert "interpreter" in stdout
        assert stderr.count("\n") == 1
        assert "apt-get install libvulkan1 mesa-vulkan-drivers" in stderr


def test_a_timeout_ends_a_kernel_that_the_driver_cannot_cancel(folder):
    skip_on_a_real_gpu("native")
    # Some drivers cap a loop's passes, so the work lies in the size of the grid.
    Path("k.wgsl").write_text(ENDLESS)
    with running("run", "k.wgsl", "--workgroups=60000,60000", "--timeout=0.2") as process:
        stderr = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert "did not finish within 0.2 s" in stderr


def test_watch_follows_the_kernel_its_includes_and_its_inputs_through_mistakes(folder):
    kernel = shader("y = x * N;", "read x: u32", "y: u32", head='#include "n.wgsl"')
    for name, text in {"k.wgsl": kernel, "n.wgsl": "const N = 2;", "x.txt": "10"}.items():
        Path(name).write_text(text)
    flags = "--in=x=x.txt", "--backend=interpreter", "--watch", "--timeout=1"
    with running("run", "k.wgsl", *flags, stderr=subprocess.STDOUT) as process:
        assert "= 20" in read_until(process.stdout, "Watching 3 files")
        for name, text, expected in [
            ("n.wgsl", "const N = 30;", "= 300"),
            ("n.wgsl", "const N = ;", "error: n.wgsl:1"),
            ("n.wgsl", "const N = 4;", "= 40"),
            ("x.txt", "7", "= 28"),
            ("k.wgsl", kernel.replace("y =", "while y == 0 {} y ="), "timed out"),
            ("k.wgsl", kernel.replace("*", "+"), "= 11"),
        ]:
            Path("saving").write_text(text)
            Path("saving").replace(name)
            assert expected in read_until(process.stdout, "Watching")
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
        assert "Traceback" not in process.stdout.read()
