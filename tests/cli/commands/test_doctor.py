import os
import subprocess
import sys

import pytest

from tests.cli.invoking import cli, strict_json
from tests.sources import ROOT
from tests.subprocesses import NOT_POSING

# The child that runs the checks imports this script too, so it has the same faults.
WITH_FAULTS = """
import os, time
import metalwgsl as mw
from metalwgsl.cli import main
from metalwgsl.cli.doctor import examination
from metalwgsl.wgsl.lower import passes

passes.PASSES = tuple(each for each in passes.PASSES if each.rewrite is not passes.integers.unsigned_abs)
mw.sort = mw.positive
real = examination.all_checks()
examination.SECONDS_FOR_A_CHECK = 10
examination.all_checks = lambda: {
    "trap: abs of unsigned": real["trap: abs of unsigned"],
    "abort": lambda gpu: os.abort(),
    "built-in: sort": real["built-in: sort"],
    "hang": lambda gpu: time.sleep(600),
    "built-in: argmax": real["built-in: argmax"],
    "trap: halves": real["trap: halves"],
}
if __name__ == "__main__":
    main()
"""


def test_a_healthy_adapter_passes_every_check(native):
    result = cli("doctor", "--json")
    report = strict_json(result.stdout)
    assert [check for check in report["checks"] if check["status"] == "failed"] == []
    assert (result.exit_code, report["ok"], report["adapter"]) == (0, True, native.capabilities.adapter)
    assert sum(check["status"] == "passed" for check in report["checks"]) > 40
    assert report["launch_seconds"] > 0
    assert report["bytes_per_second"] > 0
    assert set(report["versions"]) == {"metalwgsl", "wgpu", "numpy", "python", "system"}


@pytest.mark.skipif(sys.platform != "linux", reason="the planted fault is one of OpenGL's")
def test_a_wrong_result_a_crash_and_a_hang_each_fail_one_check(tmp_path):
    script = tmp_path / "faulty.py"
    script.write_text(WITH_FAULTS)
    command = [sys.executable, script, "doctor", "--adapter", "OpenGL"]
    environment = os.environ | NOT_POSING
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=120)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert done.returncode == 1, done.stderr
    assert lines[-8].startswith(
        "FAILED trap: abs of unsigned gives [1, 0, 0, 0], the interpreter [-1, 0, 0, 0]"
    )
    assert lines[-7] == "FAILED abort the process crashed, with status -6"
    assert lines[-6].startswith("FAILED built-in: sort 69,")
    assert lines[-5] == "FAILED hang it did not finish in 10 s"
    assert lines[-4:] == ["passed built-in: argmax", "skipped trap: halves needs f16", "", lines[-1]]
    assert lines[-1] == "2 passed, 1 skipped, 4 failed."


def test_an_adapter_that_is_not_there_is_a_fault_of_the_flags():
    result = cli("doctor", "--backend", "cuda")
    assert result.exit_code == 2
    assert "There is no backend 'cuda'" in result.stderr
