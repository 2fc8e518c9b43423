"""The launches of a product and of the elementwise work on its result. No device code."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from metalwgsl.tensor.dtypes import FLOAT16, WGSL_TYPES, DType
from metalwgsl.tensor.fusion.groups import Work
from metalwgsl.tensor.fusion.nodes import Node, in_order, rewritten, tensor_leaf
from metalwgsl.tensor.layout import Shape, dense_strides
from metalwgsl.tensor.ops.elementwise.catalogue import cost_of
from metalwgsl.tensor.ops.elementwise.operands import (
    MAX_CACHED_TEXTS,
    SUMS,
    OperandWindows,
    elementwise_text,
    has_vectors,
)
from metalwgsl.tensor.ops.elementwise.statements import Dialect
from metalwgsl.tensor.ops.elementwise.storage import storage_of
from metalwgsl.tensor.ops.products.kernels import MatmulPlan, plan_matmul
from metalwgsl.tensor.ops.products.problem import Problem, describe
from metalwgsl.tensor.ops.reductions.phases import Results
from metalwgsl.tensor.ops.reductions.plans import plan_reductions
from metalwgsl.tensor.ops.reductions.reducers import reduce
from metalwgsl.tensor.planning.access import VECTOR_WIDTH, Mode, access_mode, merge_axes
from metalwgsl.tensor.scheduling.schedule import Region, Schedule, Window
from metalwgsl.tensor.scheduling.splitting import Strided, split_summed, split_to_fit

# The kernels count depths in 32 bits. Only a broadcast can be deeper than this and still fit a binding.
MAX_DEPTH = 1 << 30
# Dearer work on a tile's results is done in a loop, since a copy for each would take long to compile.
MAX_UNROLLED_COST = 8
# A product has the axes (*batch, rows, DEPTH, columns).
DEPTH = -2


class Product(NamedTuple):
    """Work whose operands all have strides for a product's axes. Its results read the sums from a slot."""

    work: Work
    factors: tuple[int, int]
    sums: int

    @property
    def dtype(self) -> DType:
        return self.work.operands[self.sums].region.dtype

    def giving_sums(self, region: Region, strides: Shape) -> Product:
        """The same product, with its bare sums written to a region."""
        work = self.work
        results = ((len(work.operands), tensor_leaf(self.sums, self.dtype)),)
        operands = [*work.operands, Strided(region, strides)]
        return Product(work._replace(results=results, operands=operands), self.factors, self.sums)

    def part(self, shape: Shape, operands: list[Strided]) -> Product:
        return Product(self.work._replace(shape=shape, operands=operands), self.factors, self.sums)


def plan_product(schedule: Schedule, work: Work) -> None:
    for slot in work.whole:
        schedule.require_room(math.prod(work.shape) * work.operands[slot].region.dtype.itemsize)
    sums = len(work.operands)
    results, factors, dtype = _separated(work.results, sums)
    left, right = (work.factor_shapes[slot] for slot in factors)
    shape = (*left, right[-1])
    is_kept = [side != 1 for side in (*left[:-1], 1, right[-1])]
    used = elementwise_text(Dialect.of(schedule), results, work.numbers).slots
    operands = []
    for slot, (region, strides) in enumerate(work.operands):
        given = iter(strides if slot in used else ())
        operands.append(Strided(region, tuple([next(given, 0) if each else 0 for each in is_kept])))
    # The factors get slots of their own, since one operand may be both, and be added to the result as well.
    (left_region, left_strides), (right_region, right_strides) = (work.operands[slot] for slot in factors)
    operands += [
        Strided(Region(SUMS, dtype), (0,) * len(shape)),
        Strided(left_region, (*left_strides, 0)),
        Strided(right_region, (*right_strides[:-2], 0, *right_strides[-2:])),
    ]
    product = Product(
        work._replace(shape=shape, results=results, operands=operands), (sums + 1, sums + 2), sums
    )

    slabs = split_summed(shape, operands, schedule.limits, [len(shape) + DEPTH], MAX_DEPTH)
    if len(slabs) == 1:
        _plan_pieces(schedule, product)
        return
    region, strides, size = _partial_sums(schedule, product, len(slabs))
    for index, (_, sides, parts) in enumerate(slabs):
        _plan_pieces(
            schedule, product.part(sides, [*parts]).giving_sums(region.shifted(index * size), strides)
        )
    _add_up(schedule, product, Strided(region, strides), len(slabs), size)


def _plan_pieces(schedule: Schedule, whole: Product) -> None:
    work, limits = whole.work, schedule.limits
    depth = [len(work.shape) + DEPTH]
    for _, shape, operands in split_to_fit(
        work.shape, work.operands, limits, whole_axes=depth, max_elements=math.inf
    ):
        product = whole.part(shape, [*operands])
        left, right = (operands[slot] for slot in product.factors)
        windows = left.window(schedule, shape), right.window(schedule, shape)
        strides = left.strides[:-1], (*right.strides[:-3], *right.strides[-2:])
        problem = describe(shape, strides, (-windows[0].start, -windows[1].start), product.dtype.itemsize)
        plan = plan_matmul(problem, schedule.capabilities)
        if plan.parts == 1:
            _launch(schedule, product, problem, plan, windows, 0)
        else:
            region, sum_strides, size = _partial_sums(schedule, product, plan.parts)
            _launch(schedule, product.giving_sums(region, sum_strides), problem, plan, windows, size)
            _add_up(schedule, product, Strided(region, sum_strides), plan.parts, size)


def _launch(
    schedule: Schedule,
    product: Product,
    problem: Problem,
    plan: MatmulPlan,
    windows: tuple[Window, Window],
    part_stride: int,
) -> None:
    """The kernel counts its results in order, part by part, and finds each operand's place from that."""
    work = product.work
    text = elementwise_text(Dialect.of(schedule), work.results, work.numbers)
    operands = [work.operands[slot] for slot in text.slots]
    sides = (plan.parts, *work.shape[:DEPTH], work.shape[-1])
    shape, strides = merge_axes(sides, [(part_stride, *e.strides[:DEPTH], e.strides[-1]) for e in operands])
    operands = [Strided(each.region, own) for each, own in zip(operands, strides, strict=True)]
    bound, packed = OperandWindows(schedule, shape, operands), dense_strides(shape)
    is_ragged = plan.is_tiny or problem.right.extent % VECTOR_WIDTH != 0
    modes: list[Mode] = []
    for index, (operand, offset) in enumerate(zip(operands, bound.offsets, strict=True)):
        in_vectors = not is_ragged and has_vectors(text, index, operand)
        modes.append(access_mode(shape, operand.strides, offset, None) if in_vectors else "each")

    defines = {
        **text.defines,
        **bound.defines(modes),
        **plan.defines,
        "RANK": len(shape),
        "RAGGED": is_ragged,
    }
    defines |= {f"DENSE{index}": each == packed for index, each in enumerate(strides)}
    defines |= {"SUM": WGSL_TYPES[product.dtype], "BATCH_RANK": len(problem.batch)}
    if plan.kernel == "tiled":
        defines["LOOPS_OVER_SUMS"] = _cost(work.results) > MAX_UNROLLED_COST
    for number, (slot, loads) in enumerate(zip(product.factors, plan.loads, strict=True)):
        stored = work.operands[slot].region.dtype
        if stored.itemsize == 2 and not (stored == FLOAT16 and "f16" in schedule.capabilities.features):
            defines[f"T{number}"], defines[f"UNPACK{number}"] = (
                "f32",
                storage_of(stored).decode.format("bits"),
            )
        else:
            defines[f"T{number}"] = WGSL_TYPES[stored]
        defines[f"WIDTH{number}"], defines[f"ALONG_DEPTH{number}"] = loads
    params = {
        **bound.params(shape, strides, range(len(shape))[::-1]),
        **problem.params(plan.loads),
        "part_depth": plan.part_depth,
        "products": plan.parts * problem.matrices,
        "lane_bits": plan.lanes.bit_length() - 1,
    }
    schedule.launch(
        f"matmul/{plan.kernel}.wgsl",
        None,
        defines,
        plan.workgroups,
        params,
        name=work.name,
        multiply_adds=problem.results * problem.depth,
        input0=windows[0],
        input1=windows[1],
        **bound.windows,
    )


def _partial_sums(schedule: Schedule, product: Product, count: int) -> tuple[Region, Shape, int]:
    """Room for `count` results, with the strides and the size of one."""
    *leading, _, columns = product.work.shape
    size = math.prod(leading) * columns
    region = schedule.scratch(f"sums {len(schedule.scratch_bytes)}", count * size, product.dtype)
    return region, (*dense_strides([*leading, columns])[:-1], 0, 1), size


def _add_up(schedule: Schedule, product: Product, partial: Strided, count: int, size: int) -> None:
    """Sum partial results, which take the depth's place, and do the elementwise work on the totals."""
    work = product.work
    slots = range(product.sums)
    operands = [*work.operands[: product.sums], Strided(partial.region, (*partial.strides[:DEPTH], size, 1))]
    operands += [
        Strided(region, (*strides[:DEPTH], 0, strides[-1]))
        for region, strides in work.operands[len(operands) :]
    ]
    shape = (*work.shape[:DEPTH], count, work.shape[-1])
    reduced = (False,) * (len(shape) - 2) + (True, False)
    per_row = frozenset([*slots, *range(product.sums + 1, len(operands))])
    results = _summing(work.results, tensor_leaf(product.sums, product.dtype))
    plan_reductions(
        schedule, Work(work.name, shape, results, operands, work.numbers, frozenset(), reduced, per_row)
    )


@functools.lru_cache(MAX_CACHED_TEXTS)
def _separated(results: Results, slot: int) -> tuple[Results, tuple[int, int], DType]:
    """The results as read from sums in `slot`, the slots of the factors, and the dtype of the sums."""
    product = next(each for each in in_order(value for _, value in results) if each.name == "product")
    left, right = (in_order([argument])[0].slot for argument in product.arguments)
    return _substituted(results, product, tensor_leaf(slot, product.dtype)), (left, right), product.dtype


@functools.lru_cache(MAX_CACHED_TEXTS)
def _summing(results: Results, sums: Node) -> Results:
    return _substituted(results, sums, reduce("sum", sums)[0])


@functools.lru_cache(MAX_CACHED_TEXTS)
def _cost(results: Results) -> int:
    return sum(map(cost_of, in_order(value for _, value in results)))


def _substituted(results: Results, old: Node, new: Node) -> Results:
    values = rewritten([value for _, value in results], {old: new}.get)
    return tuple((slot, value) for (slot, _), value in zip(results, values, strict=True))
