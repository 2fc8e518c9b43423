"""Ordinary NumPy programs, each of which checks its own result, with only the import changed."""

from pathlib import Path

import pytest

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.py"))

pytestmark = pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)


def run(path, library):
    text = path.read_text(encoding="utf-8")
    assert text.count("import ") == 1
    exec(compile(text.replace("import numpy", f"import {library}"), path, "exec"), {})


def test_it_runs_in_numpy(path):
    run(path, "numpy")


@pytest.mark.filterwarnings("error:.*copied to the host")
def test_it_runs_on_a_device(driver, path):
    run(path, "metalwgsl")
