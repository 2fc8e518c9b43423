"""Ordinary NumPy programs, each of which checks its own result, with only the import changed."""

from pathlib import Path

import pytest

import metalwgsl as mw
from tests.tensor.limited import without_features

FOLDER = Path(__file__).with_name("programs")
PROGRAMS = sorted(path.stem for path in FOLDER.glob("*.py"))
# A software driver takes seconds to compile each program's kernels.
COMPILED = ["conjugate_gradient", "fft_filter", "heat", "k_means", "logistic_regression", "monte_carlo"]

pytestmark = pytest.mark.filterwarnings("error:.*copied to the host")


def run(name, library):
    path = FOLDER / f"{name}.py"
    text = path.read_text(encoding="utf-8")
    assert text.count("import ") == 1
    exec(compile(text.replace("import numpy", f"import {library}"), path, "exec"), {})


@pytest.fixture(scope="module")
def plainest():
    return without_features()


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_runs_in_numpy(name):
    run(name, "numpy")


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_runs_with_no_optional_feature(plainest, name):
    with mw.use(plainest):
        run(name, "metalwgsl")


@pytest.mark.parametrize("name", COMPILED)
def test_it_runs_on_the_default_adapter(name):
    run(name, "metalwgsl")
