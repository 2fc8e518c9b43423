"""Random programs give NumPy's results, fused or not. Set METALWGSL_TEST_SEEDS to try many."""

import contextlib
import os
import random
import sys

import pytest

import metalwgsl as mw
from metalwgsl.backends.interpreter import InterpreterBackend
from metalwgsl.runtime.pending import flush_pending
from metalwgsl.tensor.fusion import queue
from tests.tensor.fusion.random_programs import Run, assert_same, expected_of
from tests.tensor.limited import SMALL_BINDINGS, limited
from tests.tensor.planning import pending_at_most
from tests.tensor.sanitized import sanitized

SEEDS = range(int(os.environ.get("METALWGSL_TEST_SEEDS", "1")))
STEPS = 40


def check(seed, steps=STEPS, **options):
    assert_same(Run(mw, seed).go(steps, **options), expected_of(seed, steps), seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_program_is_right_on_every_backend(gpu, seed):
    check(seed)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("subgroup_size", [4, 32, 64])
def test_its_kernels_are_clean_under_the_sanitizer(subgroup_size, seed):
    with sanitized(subgroup_size):
        check(1000 * subgroup_size + seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_it_is_right_with_tensors_larger_than_a_binding(seed):
    shapes = [(110, 100), (100, 110), (110,), (100,), (110, 1)]
    with limited(SMALL_BINDINGS):
        assert_same(Run(mw, seed, shapes).go(STEPS // 2), expected_of(seed, STEPS // 2, shapes), seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_it_is_right_with_fusion_off(monkeypatch, seed):
    monkeypatch.setenv("METALWGSL_FUSION", "0")
    with mw.use(InterpreterBackend()):
        check(seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_it_is_right_when_the_queue_keeps_filling(native, monkeypatch, seed):
    pending_at_most(monkeypatch, native, 10)
    check(100 + seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_it_is_right_when_flushes_are_interrupted(native, seed):
    draws = random.Random(seed)
    interrupted = []

    def flush_halfway():
        lines = iter(range(int(draws.expovariate(1 / 60)), -1, -1))
        is_handler = draws.random() < 0.5

        def trace(frame, event, _):
            if frame.f_globals is not vars(queue):
                return None
            if event == "line" and next(lines, None) == 0:
                interrupted.append(frame.f_lineno)
                if not is_handler:
                    raise KeyboardInterrupt
                flush_pending()
            return trace

        if draws.random() < 0.3:
            before = sys.gettrace()
            with contextlib.suppress(KeyboardInterrupt):
                sys.settrace(trace)
                flush_pending()
            sys.settrace(before)

    check(200 + seed, between=flush_halfway)
    assert interrupted
