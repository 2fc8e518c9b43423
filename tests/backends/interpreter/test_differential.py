"""Whole kernels give the same results on the interpreter as on a driver."""

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.backends.interpreter import loops
from metalwgsl.testing.checking.sanitizer import run_sanitized
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.reflect.program import compute_entry_points
from tests.backends.interpreter.random_programs import INVOCATIONS, random_arguments, random_program
from tests.backends.interpreter.scouting import scout_at_once
from tests.cli.invoking import cli, outputs
from tests.sources import ROOT

RANDOM_PROGRAMS = 20
# An example chains many operations, each within the specification's accuracy.
FLOAT_TOLERANCE = 1e-3

# Flags for the examples that need a file or would be slow. Both give pixels, which are four rounded floats.
# Mandelbrot's iteration is chaotic, so a long one magnifies the rounding that WGSL allows without limit.
PICTURE_FLAGS = {
    "blur": "--threads 40,30 --in size=40,30 --in image=rand:1200",
    "mandelbrot": "--threads 96,64 --set MAX_ITERATIONS=10",
}
# These give texels of 8 bits, as floats.
TEXTURE_FLAGS = {"swirl": "--in src=rand:40x30", "reaction": "--threads 40,30 --steps 5"}
# These run all their passes, in the order of their comments.
PASS_FLAGS = {"particles": "--in particles.position=rand:300 --set RADIUS=0.1 --steps 2"}
EXAMPLES = [
    pytest.param(path, entry, id=f"{path.stem}.{entry}")
    for path in sorted((ROOT / "examples").rglob("*.wgsl"))
    for entry in compute_entry_points(preprocess(path.read_text(), path=path))
    if not path.stem.startswith("racy_")  # It shows a fault, so it has no right result.
    if path.stem not in PASS_FLAGS
] + [pytest.param(ROOT / f"examples/{name}.wgsl", None, id=name) for name in PASS_FLAGS]


@pytest.mark.filterwarnings("ignore:.*browsers refuse")
@pytest.mark.parametrize("seed", range(RANDOM_PROGRAMS))
def test_compacting_and_scouting_a_loop_change_no_result(monkeypatch, seed):
    kernel = mw.Kernel(random_program(seed), backend="interpreter")
    plain = run_sanitized(kernel, INVOCATIONS, random_arguments(seed))
    assert len(np.unique(plain.outputs["outputs"], axis=0)) > 1, "the invocations must not all do the same"
    monkeypatch.setattr(loops, "is_worth_compacting", lambda batch, mask, passes: not mask.full)
    if seed % 2:
        scout_at_once(monkeypatch)
    compacted = run_sanitized(kernel, INVOCATIONS, random_arguments(seed))
    assert compacted.findings == []
    for name, expected in plain.outputs.items():
        np.testing.assert_array_equal(compacted.outputs[name], expected)


def numbers(value):
    """Every number in a JSON value, in order."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from numbers(part)
    else:
        yield value


def flags(path, entry):
    own = (PICTURE_FLAGS | TEXTURE_FLAGS | PASS_FLAGS).get(path.stem, "").split()
    return path, *(["--entry", entry] if entry else []), *own


@pytest.mark.parametrize(("path", "entry"), EXAMPLES)
def test_an_example_matches_the_driver(native, path, entry):
    ours, theirs = (outputs(*flags(path, entry), "--backend", name) for name in ("interpreter", "wgpu"))
    assert ours.keys() == theirs.keys()
    for name in ours:
        got, expected = np.array(list(numbers(ours[name]))), np.array(list(numbers(theirs[name])))
        if path.stem in PICTURE_FLAGS:
            got, expected = (each.astype(np.uint32).view(np.uint8).astype(int) for each in (got, expected))
            tolerance = 1
        elif path.stem in TEXTURE_FLAGS:
            tolerance = 2.01 / 255
        else:
            tolerance = FLOAT_TOLERANCE * np.abs(expected).max() if expected.dtype.kind == "f" else 0
        assert expected.any()
        np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(("path", "entry"), EXAMPLES)
def test_an_example_is_clean_under_the_sanitizer(path, entry):
    result = cli("run", *flags(path, entry), "--sanitize")
    assert result.exit_code == 0, result.output
