"""The primitives that do not fuse, among elementwise operations that are still pending, and in a graph."""

import numpy as np
import pytest

import metalwgsl as mw
from tests.tensor.comparing import sample

SIZE = 24


def write(xp, x, i):
    x[(i + 1) % SIZE] = x * 2


def write_under_mask(xp, x, i):
    x[x > 40] = 7


def add_at(xp, x, i):
    xp.add.at(x, (i * 5) % SIZE, x - 1)


def maximum_at(xp, x, i):
    xp.maximum.at(x[::-1], i // 2, x + 3)


# Each takes operands that are pending, and either gives a result or changes x.
STEPS = {
    **{step.__name__: step for step in (write, write_under_mask, add_at, maximum_at)},
    "take": lambda xp, x, i: (x + 1)[SIZE - 1 - i],
    "two arrays": lambda xp, x, i: (x * 2).reshape(4, 6)[i % 4, i % 6],
    "sort": lambda xp, x, i: xp.sort(-x),
    "cumsum": lambda xp, x, i: xp.cumsum(x % 3),
    "searchsorted": lambda xp, x, i: xp.searchsorted(xp.sort(x) + 1, x * 2),
    "isin": lambda xp, x, i: xp.isin(x % 24, i + 1),
    "histogram": lambda xp, x, i: xp.histogram(x + 0.5, 4, (0, 200))[0],
    "fft": lambda xp, x, i: xp.round(xp.fft.ifft(xp.fft.fft((x % 9)[:17]) * 2).real),
}
# The length of these depends on the values, so a graph cannot hold them.
WAITING_STEPS = {
    "mask": lambda xp, x, i: (x + 1)[x % 2 == 0],
    "unique": lambda xp, x, i: xp.unique(x % 7),
    "bincount": lambda xp, x, i: xp.bincount(i % 5, x * 2),
}


def program(xp, step, x, i):
    """Results from before and after the step, with a write to its input still pending at either end."""
    before = x * 3
    x += 1
    result = step(xp, x, i)
    x -= 2
    return [before, x + 0, *([] if result is None else [result + 1])]


def assert_same(ours, theirs):
    assert [each.tolist() for each in ours] == [each.tolist() for each in theirs]


@pytest.mark.parametrize("name", [*STEPS, *WAITING_STEPS])
def test_a_primitive_sees_its_operands_as_they_were_at_its_call(interpreter, name):
    step, host = (STEPS | WAITING_STEPS)[name], (sample(SIZE), sample(SIZE, np.int32, 1) % SIZE)
    assert_same(program(mw, step, *map(mw.asarray, host)), program(np, step, *host))


@pytest.mark.parametrize("name", STEPS)
def test_each_replay_starts_from_the_present_values(featureless, name):
    host = sample(SIZE), sample(SIZE, np.int32, 1) % SIZE
    x, i = map(mw.asarray, host)
    with mw.capture() as graph:
        results = program(mw, STEPS[name], x, i)
    for seed in (2, 3):
        i[...] = host[1][...] = sample(SIZE, np.int32, seed) % SIZE
        graph.replay()
        assert_same(results, program(np, STEPS[name], *host))
