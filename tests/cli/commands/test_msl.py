import json

import pytest

from metalwgsl.msl import translate
from tests.cli.invoking import cli
from tests.msl.running import KERNELS
from tests.msl.tools import require_naga
from tests.sources import DOUBLE

ADD_ONE = KERNELS["plain_add_one"]


@pytest.fixture(autouse=True)
def _naga():
    require_naga()


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["-o", "-", "--fixups", "none"], {"fixups": "none"}),
        (["--fixups", "borsalino"], {"bounds_checks": False}),
        (["--no-bounds-checks"], {"bounds_checks": False}),
    ],
)
def test_it_prints_the_msl_and_nothing_else(flags, options):
    result = cli("msl", ADD_ONE, *flags)
    assert (result.exit_code, result.stdout, result.stderr) == (0, translate(ADD_ONE, **options).source, "")


def test_it_writes_a_file(tmp_path):
    result = cli("msl", ADD_ONE, "-o", tmp_path / "out.metal")
    assert (result.exit_code, result.stdout) == (0, "")
    assert (tmp_path / "out.metal").read_text() == translate(ADD_ONE).source


def test_json_has_what_a_host_needs_after_overrides():
    found = json.loads(cli("msl", KERNELS["plain_overrides"], "--json", "--set", "size=8").stdout)
    assert "kernel void main_(" in found.pop("source")
    assert found == {
        "function_name": "main_",
        "slots": {"x": 0, "y": 1},
        "texture_slots": {},
        "sampler_slots": {},
        "sizes": ["x", "y"],
        "sizes_slot": 30,
        "threadgroup_lengths": [32],
        "workgroup_size": [8, 1, 1],
        "language_version": [2, 4],
    }


def test_a_warning_goes_to_standard_error():
    result = cli("msl", KERNELS["integer_add"], "--fixups", "borsalino")
    assert result.exit_code == 0
    assert "rule 6 retypes `x`" in result.stderr
    assert "device const float* x" in result.stdout


def test_a_bad_kernel_leaves_the_output_file_alone(tmp_path):
    kernel, output = tmp_path / "bad.wgsl", tmp_path / "out.metal"
    kernel.write_text(DOUBLE.replace("2 * x[i]", "i"))
    output.write_text("kept")
    result = cli("msl", kernel, "-o", output)
    assert (result.exit_code, output.read_text()) == (1, "kept")
    assert "bad.wgsl:5:" in result.stderr


@pytest.mark.parametrize(
    ("output", "words"), [("k.wgsl", "own source"), ("absent/k.metal", "absent/k.metal")]
)
def test_a_bad_output_file_is_a_fault_in_the_flags(tmp_path, output, words):
    kernel = tmp_path / "k.wgsl"
    kernel.write_text(DOUBLE)
    result = cli("msl", kernel, "-o", tmp_path / output)
    assert (result.exit_code, kernel.read_text()) == (2, DOUBLE)
    assert words in result.stderr


def test_a_missing_naga_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setenv("METALWGSL_NAGA", str(tmp_path / "absent"))
    result = cli("msl", ADD_ONE)
    assert result.exit_code == 2
    assert "cargo install naga-cli" in result.stderr
