import numpy as np
import pytest

from metalwgsl.cli.commands import bench, run
from metalwgsl.tuning.rehearsal import Rehearsal
from tests.cli.invoking import cli, strict_json
from tests.sources import shader

DOUBLING = "if i < arrayLength(&y) { y[i] = 2 * x[i]; }"


@pytest.fixture(autouse=True)
def _short_timing(native, monkeypatch):
    monkeypatch.setattr("metalwgsl.tuning.search.MAX_ROUNDS", 5)
    monkeypatch.setattr("metalwgsl.tensor.bandwidth.BYTES_BY_DEVICE_TYPE", {"software": 1 << 16})


@pytest.fixture
def write(tmp_path):
    def write(body=DOUBLING, head="override WG = 64u;"):
        path = tmp_path / "kernel.wgsl"
        path.write_text(shader(body, "read x: array<f32>", "y: array<f32>", size="WG", head=head))
        return path

    return write


def report_of(*arguments):
    result = cli("bench", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return strict_json(result.stdout)


def test_it_takes_every_flag_of_run_for_one_entry_point():
    assert {"passes", *(flag.name for flag in bench.command.params)} == {
        "tunings",
        *(flag.name for flag in run.command.params),
    }


def test_the_figures_follow_from_the_samples(write, monkeypatch):
    times = iter([5e-6, 1e-6, 2e-6, 100e-6, 4e-6])
    monkeypatch.setattr(Rehearsal, "sample", lambda self: self.samples.append(next(times)))
    monkeypatch.setattr("metalwgsl.cli.commands.benching.measure_bandwidth", lambda backend: 8e9)
    text = cli("bench", write(), "--in", "x=rand:1000").stdout
    assert "Median     4.0 us of device time" in text
    assert "Spread     3.0 us across the middle half of 5 samples" in text
    assert "7.8 KiB, at 2.0 GB/s" in text
    assert "8.0 GB/s measured, of which that is 25%" in text


def test_more_work_takes_longer(write):
    small, large = (report_of(write(), "--in", f"x=ones:{count}") for count in (64, 2_000_000))
    assert large["median_seconds"] > small["median_seconds"] > 0
    assert large["bound_bytes"] == 16_000_000
    assert large["bandwidth"] > 0


def test_variants_are_ranked_and_the_others_are_explained(write):
    path = write(DOUBLING.replace("2 *", "f32(2 + i32(WG == 16)) *"))
    report = report_of(path, "--in", "x=rand:1000", "--tune", "WG=8,16,32,65536")
    assert sorted(each["choices"]["WG"] for each in report["ranked"]) == [8, 32]
    assert (
        report["median_seconds"]
        == report["ranked"][0]["median_seconds"]
        <= report["ranked"][1]["median_seconds"]
    )
    text = cli("bench", path, "--in", "x=rand:1000", "--tune", "WG=8,16,65536").stdout
    assert "Rank WG Median Spread" in " ".join(text.split())
    for line in ("Rejected WG=16: `y[0]` is", "Skipped WG=65536: ", "Fastest: --set WG=8"):
        assert line in text


def test_a_tuned_name_needs_no_default(write):
    path = write("if i < arrayLength(&y) { y[i] = x[i] * {{N}} / {{N}}; }", head="override WG: u32;")
    report = report_of(path, "--in", "x=rand:100", "--tune", "WG=8,16", "--tune", "N=2,4")
    assert len(report["ranked"]) == 4


def test_steps_and_swaps_are_run_as_by_run_and_timed_from_the_same_data(write, tmp_path, monkeypatch, native):
    ends, launch = [], Rehearsal._launch

    def spy(self, times):
        launch(self, times)
        ends.append(native.read_buffer(self._arguments["y"]).tolist())

    monkeypatch.setattr(Rehearsal, "_launch", spy)
    saved = tmp_path / "y.npy"
    report_of(write(), "--in", "x=1,2", "--steps", 3, "--swap", "x,y", "--out", f"y={saved}")
    assert np.load(saved).tolist() == [8, 16]
    assert ends[1:] == [[8, 16]] * 5


def test_a_kernel_that_the_sanitizer_faults_is_not_timed(write):
    result = cli("bench", write("y[0] = x[i];"), "--in", "x=rand:64", "--sanitize")
    assert result.exit_code == 1
    assert "race" in result.stdout
    assert "Median" not in result.stdout


@pytest.mark.parametrize(
    ("flag", "message"),
    [("WG", "write a name and its values"), ("WG=8,big", "takes numbers"), ("WGG=8", "Did you mean `WG`")],
)
def test_a_bad_tune_flag_is_a_fault_in_the_flags(write, flag, message):
    result = cli("bench", write(), "--in", "x=1,2", "--tune", flag)
    assert result.exit_code == 2
    assert message in result.stderr
