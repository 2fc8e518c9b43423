"""Random programs on views of shared arrays, written once for NumPy and for metalwgsl.

The values are int32, which wraps round, so that every order of summing gives the same bits.
"""

import contextlib
import functools
import math
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import metalwgsl as mw

SHAPES = [(4, 6), (6, 4), (6, 6), (6,), (4,), (2, 4, 6), (4, 1), (), (20, 17)]
MAX_ELEMENTS = 25_000
SCRAMBLE = """
@group(0) @binding(0) var<storage, read_write> x: array<i32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&x) { x[id.x] = 3 * x[id.x] + i32(id.x); }
}
"""


class Run:
    """One library's run. Each step draws from `random` by shapes alone, so runs with one seed agree."""

    def __init__(self, xp, seed, shapes=SHAPES):
        self.xp = xp
        self.random = random.Random(seed)
        self.shapes = shapes
        self.backend = mw.zeros(0).backend if xp is mw else None
        self.arrays = []
        self.seen = []
        for _ in range(3):
            self.upload()

    def go(self, steps, between=lambda: None):
        """Every value that the program read, and then all that it still holds."""
        for _ in range(steps):
            self.random.choices([*STEPS], STEPS.values())[0](self)
            while len(self.arrays) > 2 and self.random.random() < len(self.arrays) / 12:
                del self.arrays[self.random.randrange(len(self.arrays))]
            between()
        return self.seen + [np.array(each) for each in self.arrays]

    def keep(self, array):
        self.arrays.append(array if self.xp is mw else np.asarray(array, np.int32))

    def pick(self, fits=lambda shape: True):
        """One of the newest arrays."""
        found = [each for each in self.arrays if fits(each.shape)]
        return found[-1 - min(int(self.random.expovariate(0.7)), len(found) - 1)] if found else None

    def partner(self, x, grows=True):
        """A number, or an array or a shifted view that broadcasts with x."""

        def fits(shape):
            with contextlib.suppress(ValueError):
                both = np.broadcast_shapes(shape, x.shape)
                return math.prod(both) <= MAX_ELEMENTS if grows else both == x.shape
            return False

        other = self.pick(fits)
        if other is None or self.random.random() < 0.15:
            return self.random.randint(-5, 5)
        return other[::-1] if other.ndim and self.random.random() < 0.2 else other

    def index(self, x):
        def part(side):
            cuts = slice(None), slice(1, None), slice(-1), slice(None, None, -1), slice(None, None, 2)
            return self.random.choice([*cuts, self.random.randrange(side)] if side > 1 else cuts[:1])

        return (*map(part, x.shape), ...)

    def upload(self):
        values = np.random.default_rng(self.random.getrandbits(32))
        self.keep(self.xp.asarray(values.integers(-9, 9, self.random.choice(self.shapes), np.int32)))

    def create(self):
        xp, shape = self.xp, self.random.choice(self.shapes)
        counted = self.random.random() < 0.5
        self.keep(
            xp.arange(math.prod(shape), dtype=xp.int32).reshape(shape)
            if counted
            else xp.full(shape, self.random.randint(-5, 5), dtype=xp.int32)
        )

    def combine(self):
        x = self.pick()
        name = self.random.choice(["add", "subtract", "multiply", "maximum", "bitwise_xor"])
        self.keep(getattr(self.xp, name)(x, self.partner(x)))

    def choose(self):
        x = self.pick()
        self.keep(self.xp.where(x.astype(self.xp.int8) > 2, self.partner(x), -x))

    def view(self):
        x = self.pick()
        self.keep(
            self.random.choice([x.T, x[self.index(x)], x[self.index(x)], x[..., None] if x.ndim < 3 else x])
        )

    def reshape(self):
        x = self.pick()
        self.keep((x + 1).reshape(self.random.choice([(x.size,), x.shape[::-1]])))

    def difference(self):
        if (x := self.pick(lambda shape: shape and shape[0] > 1)) is not None:
            x = x * self.random.randint(2, 5)
            self.keep(x[1:] - x[:-1])

    def reduce(self):
        xp, x = self.xp, self.pick()
        axes = tuple(axis for axis in range(x.ndim) if self.random.random() < 0.6)
        function = self.random.choice([functools.partial(xp.sum, dtype=xp.int32), xp.max, xp.min])
        self.keep(function(x, axis=axes, keepdims=(spread := self.random.random() < 0.6)))
        if spread:
            self.keep(x - self.arrays[-1])

    def multiply(self):
        left = self.pick(lambda shape: shape)
        if left is not None:
            right = self.pick(lambda shape: len(shape) == 2 and shape[0] == left.shape[-1])
            self.keep(
                left @ (left.T if right is None and left.ndim < 3 else right) if left.ndim < 3 else left
            )

    def join(self):
        if (x := self.pick(lambda shape: shape and math.prod(shape) < MAX_ELEMENTS // 2)) is not None:
            axis, other = self.random.randrange(x.ndim), self.pick(x.shape.__eq__)
            self.keep(self.xp.concat([x, other * 2], axis=axis))

    def roll(self):
        if (x := self.pick(lambda shape: shape)) is not None:
            for _ in range(self.random.randint(1, 3)):
                x = self.xp.roll(x, self.random.randint(-3, 3), self.random.choice([None, *range(x.ndim)]))
            self.keep(x + self.partner(x) if self.random.random() < 0.5 else x)

    def dot(self):
        if (x := self.pick(lambda shape: shape)) is not None:
            other = self.pick(lambda shape: shape in (x.shape, x.shape[-1:]))
            self.keep(self.xp.vecdot(x - 1, other))

    def scan(self):
        if (x := self.pick(lambda shape: shape)) is not None:
            self.keep(self.xp.cumsum(x, axis=-1, dtype=self.xp.int32))

    def update(self):
        x = self.pick()
        target = x[self.index(x)] if self.random.random() < 0.5 else x
        self.xp.add(target, self.partner(target, grows=False), out=target)

    def assign(self):
        x = self.pick()
        index = self.index(x)
        value = self.partner(x[index], grows=False)
        x[index] = value * 3 if self.random.random() < 0.5 else value

    def shift(self):
        if (x := self.pick(lambda shape: shape)) is not None:
            x[1:] = x[:-1] + 1 if self.random.random() < 0.5 else x[:-1]

    def launch(self):
        x = self.pick()
        if self.xp is mw:
            _scramble(self.backend)(x.size, x=x)
        else:
            x[...] = 3 * x + np.arange(x.size, dtype=np.int32).reshape(x.shape)

    def read(self):
        self.seen.append(np.array(self.pick()))

    def in_a_thread(self):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(self.random.choice([self.combine, self.update, self.read])).result()

    def loop(self):
        x, y = self.pick(), self.pick()
        for _ in range(5):
            x = (x - self.xp.max(x + y.max())).T * 3
            self.seen.append(np.array(x))
        self.keep(x)

    def replayed(self):
        x, times = self.pick(), self.random.randint(1, 2)
        other = self.partner(x, grows=False)
        if self.xp is mw:
            with mw.capture() as graph:
                x += other * 2 + x.max()
            graph.replay(times)
        else:
            for _ in range(times):
                x += other * 2 + x.max()


# With how often each is drawn. Those from `scan` on launch whatever is pending.
STEPS = {
    Run.combine: 10, Run.view: 5, Run.reduce: 4, Run.update: 4, Run.assign: 3, Run.choose: 2, Run.create: 2,
    Run.multiply: 2, Run.roll: 2, Run.join: 1, Run.dot: 1, Run.reshape: 1, Run.difference: 1, Run.shift: 1,
    Run.upload: 1,
    Run.scan: 0.2, Run.launch: 0.4, Run.read: 0.5, Run.in_a_thread: 0.5, Run.replayed: 0.4, Run.loop: 0.4,
}  # fmt: skip


@functools.cache
def _scramble(backend):
    return mw.Kernel(SCRAMBLE, backend=backend)


def expected_of(seed, steps, shapes=SHAPES):
    with np.errstate(all="ignore"):
        return Run(np, seed, shapes).go(steps)


def assert_same(actual, expected, seed):
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, f"seed {seed}", strict=True)
