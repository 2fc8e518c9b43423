import io
import pickle
import sys

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.disk_cache import cache_folder
from metalwgsl.tuning.rehearsal import Rehearsal
from tests.kernel.textures.shaders import source
from tests.sources import shader

BINDINGS = "read x: array<f32>", "y: array<f32>"
HEAD = "override WG = 64u; override MODE = 0u;"
X = np.arange(1, 301, dtype=np.float32)


def kernel_of(statement, head=HEAD, **options):
    return mw.Kernel(
        shader(f"if i < arrayLength(&y) {{ {statement} }}", *BINDINGS, size="WG", head=head), **options
    )


def doubled(kernel, grid=None):
    y = np.zeros_like(X)
    kernel(grid, x=X, y=y)
    return np.array_equal(y, 2 * X)


@pytest.fixture(autouse=True)
def _empty_cache_and_short_timing(tmp_path, monkeypatch):
    monkeypatch.setenv("METALWGSL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("metalwgsl.tuning.search.MAX_ROUNDS", 5)


@pytest.fixture
def timed(monkeypatch):
    """A clock by which a larger workgroup is faster. The list gets the size of each that is timed."""
    sizes = []

    def sample(self):
        sizes.append(self.kernel.info.workgroup_size[0])
        self.samples.append(1 / sizes[-1])

    monkeypatch.setattr(Rehearsal, "sample", sample)
    return sizes


def test_a_pass_of_a_module_is_tuned_with_what_is_bound_to_it(native, timed):
    y, counts = mw.zeros(300), mw.Indirect(mw.asarray([10, 1, 1]))
    text = shader("if i < arrayLength(&y) { y[i] = 2 * x[i]; }", *BINDINGS, size="WG", head=HEAD)
    tuned = mw.autotune(mw.Module(text).bind(x=X, y=y).main, {"WG": [32, 64]}, counts)
    assert (tuned.choices, y.any().item()) == ({"WG": 64}, False)
    tuned(counts)
    np.testing.assert_array_equal(y, 2 * X)


def test_the_variant_with_a_thousandth_of_the_work_wins(native):
    spin = (
        "var s = x[i]; for (var k = 0u; k < MODE; k++) { s = sin(s); } y[i] = select(2 * x[i], s, s > 1e9);"
    )
    best = mw.autotune(kernel_of(spin), {"MODE": [10_000, 10, 20_000]}, x=X, y=np.zeros_like(X))
    assert best.choices == {"MODE": 10}
    assert best.info.overrides["MODE"].value == 10
    assert isinstance(best, mw.Kernel)
    assert doubled(best)


@pytest.mark.parametrize("place", [np.copy, mw.asarray, lambda y: mw.init().create_buffer(y)])
def test_the_arguments_are_left_as_they_were(gpu, place):
    y = place(X)
    mw.autotune(kernel_of("y[i] += x[i];"), {"WG": [32, 64]}, x=X, y=y)
    np.testing.assert_array_equal(np.asarray(y), X)


def test_every_timed_launch_of_an_in_place_kernel_starts_from_the_data(native, monkeypatch):
    seen, launch = [], Rehearsal._launch

    def spy(self, times):
        seen.append((times, native.read_buffer(self._arguments["y"]).tolist()))
        launch(self, times)

    monkeypatch.setattr(Rehearsal, "_launch", spy)
    mw.autotune(kernel_of("y[i] += x[i];"), {"WG": [32]}, x=X, y=X.copy())
    assert len(seen) > 5
    assert all(each == (1, X.tolist()) for each in seen)


def test_overrides_and_defines_combine_and_what_does_not_fit_is_skipped(native, timed):
    head = "override A = 1u;\n#if B == 3\n#error no\n#endif\noverride WG = A * B;"
    kernel = kernel_of("y[i] = 2 * x[i];", head, defines={"B": 1})
    best = mw.autotune(kernel, {"A": np.array([8, 16, 1 << 20]), "B": range(1, 4)}, x=X, y=np.zeros_like(X))
    assert set(timed) == {8, 16, 32}
    assert best.choices == {"A": 16, "B": 2}
    assert kernel.info.workgroup_size == (1, 1, 1)
    assert pickle.loads(pickle.dumps(best)).choices == best.choices


def test_a_faster_variant_with_other_results_is_rejected(gpu, timed):
    kernel = kernel_of("y[i] = 2 * x[i] + f32(WG == 128 && i == 7);")
    with pytest.warns(mw.GpuWarning, match=r"WG=128: `y\[7\]` is 17.0, not 16.0"):
        assert mw.autotune(kernel, {"WG": [128, 64, 32]}, x=X, y=np.zeros_like(X)).choices == {"WG": 64}


def test_a_variant_gets_no_credit_for_results_that_were_there_already(native, timed):
    kernel = kernel_of("if WG != 128 || i > 0 { y[i] = 2 * x[i]; }")
    with pytest.warns(mw.GpuWarning, match=r"WG=128: `y\[0\]` is nan"):
        assert mw.autotune(kernel, {"WG": [64, 128]}, x=X, y=2 * X).choices == {"WG": 64}


def test_results_that_do_not_repeat_are_left_out_of_the_check_with_a_warning(native, timed, monkeypatch):
    results, launches = Rehearsal.results, iter(range(100))
    monkeypatch.setattr(
        Rehearsal,
        "results",
        lambda *call: {key: data ^ next(launches) for key, data in results(*call).items()},
    )
    with pytest.warns(mw.GpuWarning, match="not checked on `y`"):
        best = mw.autotune(kernel_of("y[i] = 2 * x[i];"), {"WG": [64, 128]}, x=X, y=np.zeros_like(X))
    assert best.choices == {"WG": 128}


@pytest.mark.parametrize("head", ["override WG = 64u;", "#ifndef WG\n#define WG 64\n#endif"])
def test_the_grid_may_follow_the_choices(native, timed, head):
    def grid(choices):
        return mw.Workgroups(-(-X.size // choices["WG"]))

    best = mw.autotune(kernel_of("y[i] = 2 * x[i];", head), {"WG": [16, 128]}, grid, x=X, y=np.zeros_like(X))
    assert set(timed) == {16, 128}
    assert doubled(best, grid(best.choices))


def test_a_define_may_change_the_type_of_a_binding(native, timed):
    source = shader(
        "if i < arrayLength(&y) { y[i] = 2 * x[i]; }", "read x: array<T>", "y: array<T>", size="WG"
    )
    kernel = mw.Kernel(source, defines={"T": "f32", "WG": 8})
    mw.autotune(kernel, {"T": ["vec4f", "u32"], "WG": [16]}, x=mw.asarray(X), y=mw.asarray(X))
    assert timed == [16] * 5


def test_it_runs_where_the_arguments_are(native, timed):
    x, y = (mw.asarray(X, backend="interpreter") for _ in range(2))
    best = mw.autotune(kernel_of("y[i] = 2 * x[i];"), {"WG": [8]}, x=x, y=y)
    best(x=x, y=y)
    np.testing.assert_array_equal(y.numpy(), 2 * X)
    assert doubled(best)


def test_a_debug_kernel_is_tuned_in_silence_and_prints_afterwards(native, capsys):
    kernel = kernel_of('y[i] = 2 * x[i];\nif i == 0 {\n//! print "hello"\n}', debug=True)
    best = mw.autotune(kernel, {"WG": [8]}, x=X, y=np.zeros_like(X))
    assert capsys.readouterr() == ("", "")
    assert doubled(best)
    assert "hello" in capsys.readouterr().out


def test_the_choice_is_kept_by_source_options_adapter_and_size_class(native, timed):
    def is_timed(statement="y[i] = 2 * x[i];", sizes=(8, 16), length=300, backend=None):
        timed.clear()
        x = np.ones(length, np.float32)
        best = mw.autotune(kernel_of(statement, backend=backend), {"WG": sizes}, x=x, y=x.copy())
        assert best.info.workgroup_size[0] == max(sizes)
        return bool(timed)

    assert is_timed()
    assert not is_timed()
    assert not is_timed(length=400)
    assert is_timed(length=4000)
    assert is_timed(statement="y[i] = 3 * x[i];")
    assert is_timed(sizes=(8, 32))
    assert is_timed(backend="interpreter")
    for entry in (cache_folder() / "autotune").iterdir():
        entry.write_bytes(b"damaged")
    assert is_timed()
    assert not is_timed()


def test_a_change_to_a_file_that_only_the_winner_includes_is_noticed(native, timed, tmp_path):
    head = '#if WG == 16\n#include "factor.wgsl"\n#else\nconst FACTOR = 2;\n#endif'
    kernel = kernel_of("y[i] = FACTOR * x[i];", head, defines={"WG": 8}, include_dirs=[tmp_path])
    (tmp_path / "factor.wgsl").write_text("const FACTOR = 2;")
    assert mw.autotune(kernel, {"WG": [8, 16]}, x=X, y=X.copy()).choices == {"WG": 16}
    (tmp_path / "factor.wgsl").write_text("const FACTOR = 3;")
    with pytest.warns(mw.GpuWarning, match="rejected"):
        assert mw.autotune(kernel, {"WG": [8, 16]}, x=X, y=X.copy()).choices == {"WG": 8}


def test_progress_shows_on_a_terminal(native, timed, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    mw.autotune(kernel_of("y[i] = 2 * x[i];"), {"WG": [8, 16, 1 << 20]}, x=X, y=X.copy())
    assert "Tuning main: checking 2/3: WG=16" in terminal.getvalue()
    assert terminal.getvalue().endswith("\rTuning main: WG=16 takes 62,500.0 us (2 of 3 variants timed)\n")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, mw.CompileError, "values to try by name"),
        ([64, 128], mw.CompileError, "values to try by name"),
        ({"WG": 64}, mw.CompileError, "a list of values"),
        ({"WG": []}, mw.CompileError, "a list of values"),
        ({"MODES": [1, 2]}, mw.CompileError, "changes nothing.*`MODE`"),
        ({"FIXED": [1, 2]}, mw.CompileError, "#ifndef FIXED"),
        ({"TWO": [1, 2]}, mw.CompileError, "`TWO` is a const"),
        (
            {"WG": [1 << 20, 2.5]},
            mw.DispatchError,
            r"(?s)No variant.*WG=1048576: .*limit.*WG=2.5: .*whole number",
        ),
    ],
)
def test_bad_options_are_explained(native, options, error, message):
    kernel = kernel_of("y[i] = TWO * x[i] * FIXED;", f"{HEAD} const TWO = 2;\n#define FIXED 1")
    with pytest.raises(error, match=message):
        mw.autotune(kernel, options, x=X, y=X.copy())


def test_bad_arguments_are_errors_and_not_skipped_variants(native):
    kernel, options = kernel_of("y[i] = 2 * x[i];"), {"WG": [8]}
    with pytest.raises(mw.BindingError, match=r"`y`.*missing"):
        mw.autotune(kernel, options, x=X)
    with pytest.raises(mw.BindingError, match="no binding `z`"):
        mw.autotune(kernel, options, x=X, y=X.copy(), z=X)
    with pytest.raises(mw.BindingError, match="`y` is array<f32>"):
        mw.autotune(kernel, options, x=X, y=native.create_buffer(np.int32([1])))
    with pytest.raises(mw.DispatchError, match="takes a Kernel first"):
        mw.autotune("double.wgsl", options)
    with mw.capture(), pytest.raises(mw.DispatchError, match=r"inside mw\.capture"):
        mw.autotune(kernel, options, x=X, y=X.copy())


def test_textures_are_tuned_on_copies_and_a_variant_with_other_texels_is_rejected(native, timed):
    total = "textureLoad(cells, id.xy) + textureSampleLevel(src, s, vec2(0), 0)"
    body = f"if id.x < 7 - MODE {{ textureStore(cells, id.xy, {total}); }}"
    bindings = {"src": "texture_2d<f32>", "s": "sampler", "cells": "texture_storage_2d<r32float, read_write>"}
    kernel = mw.Kernel(source(body, size="WG, 1", head=HEAD, **bindings))
    cells = mw.Texture(np.ones((5, 7), np.float32))
    with pytest.warns(mw.GpuWarning, match=r"MODE=1: `cells\[0\]\[6\]` is 1.0, not 1.5"):
        tuned = mw.autotune(
            kernel, {"WG": [8, 16], "MODE": [0, 1]}, src=np.full((1, 1), 0.5, "f2"), cells=cells
        )
    assert tuned.choices == {"WG": 16, "MODE": 0}
    np.testing.assert_array_equal(cells.numpy(), 1)
