"""Correct kernels with their references, and mutants that each have one mistake that people make."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

import metalwgsl as mw
from metalwgsl.testing import check_kernel
from tests.testing.hard_corpus import HARD_TESTS

FOLDER = Path(__file__).with_name("kernels")


def leaky(x, params):
    return {"y": np.where(x >= 0, x + params["bias"], params["slope"] * x)}


def stencil(x):
    padded = np.pad(x, 1, mode="edge")
    return {"y": 0.25 * padded[:-2] - x + 0.75 * padded[2:]}


def reduction(x):
    starts = np.arange(0, len(x), 128)
    return {"sums": np.add.reduceat(x, starts), "maxima": np.maximum.reduceat(x, starts)}


def advance(particles, world):
    moved = particles.copy()
    force = world["gravity"] + particles["charge"][:, None] * (particles["position"] @ world["field"])
    moved["velocity"] += force * world["dt"]
    moved["position"] += moved["velocity"] * world["dt"]
    moved["life"] -= 1
    return {"particles": np.where(particles["life"] > 0, moved, particles)}


# What `check_kernel` is told of each. All else is left at its default.
TESTS = {
    "map": {"reference": leaky, "inputs": {"params.n": "n"}},
    "stencil": {"reference": stencil},
    "reduction": {
        "reference": reduction,
        "inputs": {"sums": "ceil(n / 128)", "maxima": "ceil(n / 128)"},
        "grid": lambda sums: mw.Workgroups(len(sums)),
    },
    "scan": {"reference": lambda x: {"y": np.cumsum(x) - x}, "grid": mw.Workgroups(1)},
    "histogram": {"reference": lambda x: {"counts": np.bincount(x % 16, minlength=16)}},
    "transpose": {
        "reference": lambda a: {"b": a.T},
        "inputs": {"a": "rows, columns", "b": "columns, rows", "size": "rows, columns"},
        "grid": "columns, rows",
    },
    "matmul": {
        "reference": lambda a, b: {"c": a @ b},
        "inputs": {"a": "m, k", "b": "k, n", "c": "m, n", "dims": "m, k, n"},
        "grid": "n, m",
    },
    "particles": {"reference": advance},
    "dot": {"reference": lambda a, b: {"total": a @ b}, "grid": mw.Workgroups(1)},
    **HARD_TESTS,
}


class Mutant(NamedTuple):
    kernel: str
    mistake: str
    right: str  # the text to replace, with " ... " between several
    wrong: str
    shortest: int | None = None  # the shortest first array that shows it, worked out from the kernel's text

    def __str__(self):
        return f"{self.kernel}: {self.mistake}"


MUTANTS = [
    Mutant("map", "missing guard", "if i >= params.n { return; }", "", 1),
    Mutant("map", "guard off by one", "i >= params.n", "i > params.n", 1),
    Mutant("map", "last element dropped", "i >= params.n", "i >= params.n - 1", 1),
    Mutant("map", "local id for global", "global_invocation_id", "local_invocation_id", 65),
    Mutant("map", "strict comparison", "value >= 0.0", "value > 0.0"),
    Mutant("map", "accumulates into the output", "y[i] = ", "y[i] += ", 1),
    Mutant("map", "slightly wrong constant", "params.slope * value", "params.slope * value * 1.001"),
    Mutant("stencil", "missing barrier", "workgroupBarrier();", "", 1),
    Mutant("stencil", "right halo repeats the edge", "clamped(i + 1)", "clamped(i)", 65),
    Mutant("stencil", "left halo repeats the edge", "clamped(i - 1)", "clamped(i)", 65),
    Mutant("stencil", "right halo never loaded", "if lane == 63 {", "if lane == 64 {", 64),
    Mutant("stencil", "clamp off by one", "i32(arrayLength(&x)) - 1", "i32(arrayLength(&x))", 1),
    Mutant("stencil", "tile not shifted", "tile[lane + 1] = clamped", "tile[lane] = clamped", 2),
    Mutant(
        "stencil",
        "early return",
        "let i = i32(id.x);",
        "let i = i32(id.x); if id.x >= arrayLength(&y) { return; }",
        1,
    ),
    Mutant("reduction", "wrong identity for max", "-3.4e38", "0.0"),
    Mutant("reduction", "wrong identity for sum", "var sum = 0.0", "var sum = 1.0", 1),
    Mutant("reduction", "missing barrier", "workgroupBarrier();", "", 1),
    Mutant("reduction", "tree stops early", "half > 0", "half > 1", 2),
    Mutant("reduction", "tree starts late", "half = 32u", "half = 16u", 33),
    Mutant("reduction", "wrong stride between workgroups", "group.x * 128", "group.x * 64", 129),
    Mutant("reduction", "second element dropped", "k < 2", "k < 1", 65),
    Mutant("reduction", "every lane stores", "if lane == 0", "if true", 1),
    Mutant("reduction", "max forgets the first element", "max(most, x[i])", "x[i]"),
    Mutant("scan", "missing barrier between read and write", "workgroupBarrier(); // All have read.", "", 1),
    Mutant("scan", "missing barrier between tiles", "workgroupBarrier(); // The tile is free.", "", 65),
    Mutant("scan", "inclusive", " - own;", ";", 1),
    Mutant("scan", "carry overwritten", "carry += ", "carry = ", 129),
    Mutant("scan", "carry off by one", "tile[63]", "tile[62]", 65),
    Mutant("scan", "last step dropped", "step < 64", "step < 32", 33),
    Mutant("scan", "tail dropped", "start < n;", "start + 64 <= n;", 1),
    Mutant("scan", "comparison off by one", "lane >= step", "lane > step", 2),
    Mutant(
        "histogram",
        "load and store for add",
        "atomicAdd(&own[bin], 1u)",
        "atomicStore(&own[bin], atomicLoad(&own[bin]) + 1)",
        2,
    ),
    Mutant(
        "histogram",
        "non-atomic add",
        "own: array<atomic<u32>, 16> ... atomicAdd(&own[bin], 1u) ... atomicLoad(&own[lane])",
        "own: array<u32, 16> ... own[bin] += 1 ... own[lane]",
        2,
    ),
    Mutant("histogram", "store for add", "atomicAdd(&counts[lane]", "atomicStore(&counts[lane]", 65),
    Mutant("histogram", "last bin dropped", "lane < 16", "lane < 15"),
    Mutant("histogram", "wrong modulus", "% 16", "% 15"),
    Mutant("histogram", "missing guard", "id.x < arrayLength(&x)", "true", 1),
    Mutant("histogram", "missing barrier", "workgroupBarrier();", ""),
    Mutant("histogram", "signed remainder", "x[id.x] % 16", "i32(x[id.x]) % 16"),
    Mutant("transpose", "tile not transposed", "= tile[lane.x][lane.y]", "= tile[lane.y][lane.x]", 2),
    Mutant("transpose", "workgroup not transposed", "group.yx", "group.xy", 9),
    Mutant("transpose", "wrong stride out", "to.y * size.rows", "to.y * size.columns", 2),
    Mutant("transpose", "wrong stride in", "source.y * size.columns", "source.y * size.rows", 2),
    Mutant("transpose", "missing barrier", "workgroupBarrier();", "", 2),
    Mutant("transpose", "or for and", "to.x < size.rows && ", "to.x < size.rows || ", 1),
    Mutant("matmul", "partial tile dropped", "(dims.k + 7) / 8", "dims.k / 8", 1),
    Mutant("matmul", "missing first barrier", "workgroupBarrier(); // The tiles are full.", "", 1),
    Mutant("matmul", "missing second barrier", "workgroupBarrier(); // The tiles are free.", "", 9),
    Mutant("matmul", "swapped indices", "right[i][lane.x]", "right[lane.x][i]"),
    Mutant("matmul", "wrong stride", "row * dims.k", "row * dims.n"),
    Mutant(
        "matmul", "stale tiles", "left[lane.y][lane.x] = 0.0;\n        right[lane.y][lane.x] = 0.0;", "", 9
    ),
    Mutant("matmul", "inner loop off by one", "i < 8", "i < 7", 8),
    Mutant("particles", "matrix on the wrong side", "world.field * p.position", "p.position * world.field"),
    Mutant("particles", "stale velocity", "+= p.velocity * ", "+= particles[id.x].velocity * "),
    Mutant("particles", "dead ones move", "p.life > 0", "p.life >= 0"),
    Mutant(
        "particles", "one field stored", "particles[id.x] = p;", "particles[id.x].position = p.position;", 1
    ),
    Mutant("particles", "guard off by one", "id.x >= arrayLength", "id.x > arrayLength", 1),
    Mutant("dot", "wrong stride", "i += 32", "i += 64", 33),
    Mutant("dot", "lane 0 counted twice", "other = 1u", "other = 0u", 1),
    Mutant("dot", "last lane dropped", "other < 32", "other < 31", 32),
    Mutant("dot", "reads one past the end", "i < arrayLength", "i <= arrayLength", 1),
]


def check_source(name, source, seed):
    kind = mw.Module if "run" in TESTS[name] else mw.Kernel
    check_kernel(kind(source), **TESTS[name], seed=seed, max_examples=100)


def check_original(name, seed):
    check_source(name, (FOLDER / f"{name}.wgsl").read_text(), seed)


def check_mutant(mutant, seed):
    source = (FOLDER / f"{mutant.kernel}.wgsl").read_text()
    for right, wrong in zip(mutant.right.split(" ... "), mutant.wrong.split(" ... "), strict=True):
        assert source.count(right) == 1
        source = source.replace(right, wrong)
    check_source(mutant.kernel, source, seed)
