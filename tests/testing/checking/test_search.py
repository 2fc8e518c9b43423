"""The order of the examples, Hypothesis's settings, and saved failures."""

from contextlib import contextmanager

import hypothesis
import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase

import metalwgsl as mw
from metalwgsl.testing import KernelMismatch, check_kernel
from tests.sources import DOUBLE, shader
from tests.testing.quick_check import check, doubled, elementwise, mismatch

WRONG_FROM_70 = elementwise("y[i] = 2 * x[i] + f32(i >= 69);")


@contextmanager
def profile(**options):
    settings.register_profile("changed", settings.get_profile("seeded"), **options)
    settings.load_profile("changed")
    try:
        yield
    finally:
        settings.load_profile("seeded")


class Lengths(list):
    def reference(self, x):
        self.append(len(x))
        return x * 2


def test_boundary_sizes_come_first_in_rising_order():
    lengths = Lengths()
    check(DOUBLE, lengths.reference, max_examples=12)
    assert lengths[:8] == [1, 2, 3, 63, 64, 65, 129, 513]


def test_boundary_sizes_come_first_with_a_strategy_too():
    source = shader("y[i] = k + i;", "uniform k: u32", "y: array<u32>")
    seen = []
    check(source, lambda k, n: seen.append((n, k)) or k + np.arange(n), inputs={"k": st.integers(5, 999)})
    assert [n for n, _ in seen[:3]] == [1, 2, 3]
    assert len({k for _, k in seen}) > 5


def test_the_profile_gives_the_number_of_examples():
    lengths = Lengths()
    with profile(max_examples=7):
        check_kernel(mw.Kernel(DOUBLE), lengths.reference)
    assert len(lengths) == 7


def test_the_profile_can_turn_shrinking_off():
    with profile(phases=[Phase.generate]):
        assert len(mismatch(WRONG_FROM_70, doubled).inputs["x"]) > 70


def test_the_profile_can_turn_drawing_off():
    lengths = Lengths()
    with profile(phases=[Phase.explicit]):
        check(DOUBLE, lengths.reference, max_examples=6)
    assert len(lengths) == 4


def test_a_run_in_which_no_example_counts_is_no_pass():
    with pytest.raises(hypothesis.errors.Unsatisfiable):
        check(DOUBLE, lambda x: hypothesis.assume(False), max_examples=2)


@pytest.mark.filterwarnings("error::hypothesis.errors.HypothesisWarning")
def test_assume_is_always_called_inside_a_test():
    def reference(x):
        assert hypothesis.currently_in_test_context()
        return hypothesis.assume(len(x) % 2) and x * 2

    for inputs in (None, {"y": st.just(0)}):
        assert len(mismatch(WRONG_FROM_70, reference, inputs=inputs).inputs["x"]) == 71


def test_a_failure_is_tried_first_until_it_passes():
    lengths = Lengths()
    with profile(derandomize=False, database=InMemoryExampleDatabase()):
        mismatch(WRONG_FROM_70, lengths.reference)
        assert "from example 1 " in str(mismatch(WRONG_FROM_70, lengths.reference, seed=None, max_examples=1))
        for first in (70, 1):
            lengths.clear()
            check(DOUBLE, lengths.reference, max_examples=3)
            assert lengths[0] == first


def test_a_saved_failure_obeys_the_sizes_of_the_test_as_it_is():
    with profile(derandomize=False, database=InMemoryExampleDatabase()):
        mismatch(WRONG_FROM_70, doubled)
        check(WRONG_FROM_70, doubled, sizes={"n": range(1, 70)})


def test_a_long_failure_is_saved():
    source = elementwise("y[i] = 2 * x[i % 1024];")
    with profile(derandomize=False, database=InMemoryExampleDatabase()):
        mismatch(source, doubled, max_examples=100)
        assert len(mismatch(source, doubled, max_examples=19).inputs["x"]) == 1025


def test_what_a_strategy_drew_for_a_failure_is_saved():
    source = shader("y = min(k, 900);", "uniform k: u32", "y: u32")
    options = {"grid": 1, "inputs": {"k": st.integers(0, 1000)}, "seed": 1}
    with profile(derandomize=False, database=InMemoryExampleDatabase()):
        assert mismatch(source, lambda k: k, **options, max_examples=200).inputs["k"] == 901
        assert mismatch(source, lambda k: k, **options, max_examples=3).inputs["k"] == 901


@pytest.mark.parametrize(
    "entry", [b"", b"\xff", b"[1, 2]", b'[{"n": "a"}, 0, 0, null]', b'[{"n": 1}, 0, 0, []]']
)
def test_a_damaged_saved_failure_is_dropped(entry):
    database = InMemoryExampleDatabase()
    with profile(derandomize=False, database=database):
        with pytest.raises(KernelMismatch):
            check(elementwise("y[i] = 1;"), doubled)
        (entries,) = (each for each in database.data.values() if each)
        entries.clear()
        entries.add(entry)
        check(DOUBLE, doubled, max_examples=2)
        assert not entries
