"""Mutants that pass on their author's GPU and on small inputs, each with the kind of failure that it gets."""

from typing import NamedTuple

import numpy as np

import metalwgsl as mw


def blocks(x, length):
    return np.split(x, range(length, len(x), length))


def loss(x):
    positive = np.maximum(x, 0)
    return np.stack([x * x, np.sqrt(positive), positive**1.5], axis=1)


def block_range(x):
    return {"y": np.concatenate([b.max() - b for b in blocks(x, 64)]), "largest": max(x.max(), 0)}


def blur(x):
    p = np.pad(x, ((1, 1), (1, 1), (0, 0)), "edge")
    return (x + p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1]) / 5


def stable(x):
    first, second = x.astype(np.float64).T
    hypotenuse = np.hypot(first, second)
    return np.stack([hypotenuse, np.logaddexp(0, first), first / hypotenuse], axis=1)


HARD_TESTS = {
    "subgroup_sum": {
        "reference": lambda x: np.add.reduceat(x, np.arange(0, len(x), 256)),
        "inputs": {"sums": "ceil(n / 256)"},
    },
    "ballot": {"reference": lambda x: (x % 2).sum()},
    "shuffle_scan": {"reference": lambda x: np.concatenate([b.cumsum() for b in blocks(x, 128)])},
    "loss": {"reference": loss},
    "block_range": {"reference": block_range},
    "last_block": {"reference": lambda x: {"result": x.sum()}},
    "chirp": {"reference": lambda x, n: x + np.arange(n) ** 2 % n},
    "reverse": {"reference": lambda x: x[::-1], "grid": mw.Workgroups(1)},
    "long_scan": {
        "reference": lambda x: {"y": x.cumsum()},
        "inputs": {"totals": "ceil(n / 64)"},
        "run": lambda m, n: (m.blocks(n), m.spine(64), m.add(n)),
    },
    "counting_sort": {
        "reference": lambda x: {"y": np.sort(x % 16)},
        "inputs": {"slots": 7},
        "run": lambda m, n: (m.clear(16), m.count(n), m.starts(16), m.scatter(n)),
    },
    "blur": {"reference": blur},
    "shift": {
        "reference": lambda x: (x + np.roll(x, -1, axis=1)) / 2,
        "inputs": {"linear": mw.Sampler(address="repeat")},
    },
    "half_ramp": {"reference": lambda x, n: np.where(np.arange(n) % 3, x, -x)},
    "stable": {"reference": stable, "extreme_floats": True},
    "half_norm": {
        "reference": lambda x: np.sqrt((x.astype(np.float64) ** 2).mean(1)),
        "extreme_floats": True,
    },
}


class HardMutant(NamedTuple):
    kernel: str
    mistake: str
    kind: str
    right: str  # the text to replace, with " ... " between several
    wrong: str
    shortest: int | None = None  # the length that it first shows at, worked out from the kernel's text

    def __str__(self):
        return f"{self.kernel}: {self.mistake}"


HARD_MUTANTS = [
    HardMutant(*row)
    for row in [
        # Portability
        ("subgroup_sum", "scratch for subgroups of 32", "out-of-bounds", "i32, 64>", "i32, 8>", 1),
        ("subgroup_sum", "scratch for subgroups of 8", "out-of-bounds", "i32, 64>", "i32, 32>", 1),
        ("subgroup_sum", "counts subgroups of 32", "subgroup-size", "256 / size", "8"),
        ("subgroup_sum", "numbers subgroups of 32", "race", "local / size", "local / 32", 1),
        ("subgroup_sum", "every 8th invocation leads", "subgroup-size", "lane == 0",
         "local % max(size, 8) == 0"),
        ("ballot", "one word", "subgroup-size", " + votes.y + votes.z + votes.w", "", 33),
        ("ballot", "two words", "subgroup-size", " + votes.z + votes.w", "", 65),
        ("ballot", "every 32nd invocation leads", "subgroup-size", "lane == 0", "id.x % 32 == 0"),
        ("shuffle_scan", "five steps", "subgroup-size", "step < size", "step < 32", 33),
        ("shuffle_scan", "lane 31 is the last", "subgroup-size",
         "lane == size - 1", "lane == min(size, 32) - 1"),
        ("shuffle_scan", "shuffles across subgroups", "undefined", "lane >= step", "local >= step"),
        ("loss", "pow for a square", "undefined", "v * v", "pow(v, 2.0)", 1),
        ("loss", "max after the root", "undefined", "sqrt(max(v, 0))", "max(sqrt(v), 0)", 1),
        ("loss", "max to drop a bad power", "undefined",
         "select(0, pow(v, 1.5), v > 0)", "max(0, pow(v, 1.5))", 1),
        # Order
        ("block_range", "no barrier after clearing", "order", "workgroupBarrier(); // It is cleared.", "", 2),
        ("block_range", "no barrier before reading", "order",
         "workgroupBarrier(); // It is complete.", "", 2),
        ("block_range", "the first workgroup clears the result", "order", "let inside",
         "if id.x == 0 { atomicStore(&largest, 0); } let inside", None),  # How short depends on the values.
        ("last_block", "no barrier before finishing", "order", "storageBarrier();", "", 2),
        ("last_block", "the highest workgroup is taken for the last", "order",
         "atomicAdd(&state.finished, 1u) ==", "id.x / 64 ==", 65),
        ("last_block", "the first workgroup clears the sum", "order", "if id.x < arrayLength",
         "if id.x == 0 { atomicStore(&state.sum, 0u); } storageBarrier(); if id.x < arrayLength", 65),
        # Size
        ("chirp", "index modulo 1024", "reference", "x[i] +", "x[i % 1024] +", 1025),
        ("chirp", "16-bit index", "reference", "x[i] +", "x[i & 0xffff] +", 65537),
        ("chirp", "square that overflows", "reference",
         "(i * (i >> 8) % n * 256 + i * (i & 255))", "i * i", 65537),
        ("chirp", "signed square", "reference", "(i * (i >> 8) % n * 256 + i * (i & 255)) % n",
         "u32(i32(i) * i32(i) % i32(n))", 46342),
        ("chirp", "square as a float", "reference", "(i * (i >> 8) % n * 256 + i * (i & 255))",
         "u32(f32(i) * f32(i))", 4098),
        ("reverse", "one tile for all", "out-of-bounds", "start += 2048 ... min(n - start, 2048)",
         "start += n ... n", 2049),
        ("reverse", "tile of an older size", "out-of-bounds", "f32, 2048>", "f32, 1536>", 1537),
        ("reverse", "no barrier between tiles", "race",
         "- k]; }\n        workgroupBarrier();", "- k]; }", 2049),
        ("half_ramp", "index as a half", "reference", "id.x % 3", "u32(f16(id.x)) % 3", 2050),
        # Several passes
        ("long_scan", "the spine is one tile", "reference", "start < arrayLength(&totals)",
         "start < 64", 4161),
        ("long_scan", "the carry is dropped", "reference", "carry + ", "", 4161),
        ("long_scan", "a block adds its own total", "reference", "id.x / 64 - 1", "id.x / 64", 65),
        ("long_scan", "the first block reads before the start", "out-of-bounds", "id.x >= 64 && ", "", 1),
        ("counting_sort", "no barrier in the scan", "order", "storageBarrier();", ""),
        ("counting_sort", "a bin is not cleared", "out-of-bounds", "atomicStore(&slots[bin], 0u);",
         "if bin > 0 { atomicStore(&slots[bin], 0u); }", 1),
        ("counting_sort", "load for add", "race", "atomicAdd(&slots[key], 1u)", "atomicLoad(&slots[key])", 2),
        # Textures
        ("blur", "edge not clamped", "out-of-bounds", "clamp(at, vec2(0), vec2i(size) - 1)", "at", 1),
        ("blur", "no guard", "out-of-bounds", "all(id.xy < size)", "true", 1),
        ("blur", "no barrier", "race", "workgroupBarrier();", "", 1),
        ("blur", "last row left out", "unwritten", "id.xy < size", "id.xy < size - vec2(0, 1)", 1),
        ("blur", "coordinates packed in 8 bits", "reference", "size) - 1)", "size) - 1) & vec2(255)"),
        ("shift", "corner for centre", "reference", "vec2(1.0, 0.5)", "vec2(0.5, 0.0)"),
        ("shift", "assumes a square", "reference", "/ vec2f(size)", "/ f32(size.x)"),
        # Range
        ("stable", "naive hypotenuse", "reference", "scale * unit", "sqrt(v.x * v.x + v.y * v.y)", 1),
        ("stable", "naive softplus", "reference",
         "max(v.x, 0) + log(1 + exp(-abs(v.x)))", "log(1 + exp(v.x))", 1),
        ("stable", "length that vanishes or overflows", "reference",
         "v.x / scale / unit", "v.x / length(v)", 1),
        ("half_norm", "squares in half precision", "reference", "vec4f(x[id.x])", "x[id.x]", 1),
    ]
]  # fmt: skip
