"""Running an expression. Everything is worked out once for each combination of layouts."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.kernel.builtin import builtin_kernel
from metalwgsl.runtime.backend import Backend, device_of
from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.commands import WORD_BYTES
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.values import pack_words
from metalwgsl.tensor.dtypes import can_compute, require_compute
from metalwgsl.tensor.layout import Layout, broadcast, broadcast_shapes, dense
from metalwgsl.tensor.ops.elementwise.expression import Node, cast, in_order, tensor_leaf, tensor_slots
from metalwgsl.tensor.ops.elementwise.pieces import Piece, plan_pieces
from metalwgsl.tensor.ops.elementwise.statements import Number, Statements
from metalwgsl.tensor.repeated_launch import RepeatedLaunch
from metalwgsl.tensor.tensor import Tensor
from metalwgsl.tensor.windows import common_backend

MAX_CACHED_PLANS = 4096

_plans: BoundedCache[Plan] = BoundedCache(MAX_CACHED_PLANS)


class Plan:
    """The launches that compute `results` into `targets`, or into new tensors, from tensors like `inputs`.

    `in_place` has the slots of the inputs that are the first target itself.
    """

    def __init__(
        self,
        operation: str,
        backend: Backend,
        results: Sequence[Node],
        inputs: Sequence[Layout],
        targets: Sequence[Layout] | None = None,
        in_place: Sequence[int] = (),
    ) -> None:
        used = tensor_slots(results)
        if targets is None:
            shape = broadcast_shapes(operation, *(inputs[slot].shape for slot in used))
            targets = [dense(shape, node.dtype) for node in results]
            for target in targets:  # A result that cannot be allocated could take minutes to plan.
                Memory(device_of(backend), target.nbytes)
        self.backend, self.targets, self._operation = backend, targets, operation
        self.slots = [slot for slot in used if slot not in in_place]
        places = dict.fromkeys(in_place, 0) | {s: len(results) + i for i, s in enumerate(self.slots)}
        operands = [*targets, *(broadcast(inputs[slot], targets[0].shape, operation) for slot in self.slots)]

        wide_as_bits = _check_features(operation, backend, results)
        self._statements = statements = Statements(results, places, wide_as_bits)
        defines: dict[str, Hashable] = {
            **statements.defines,
            "HAS_U64": "i64" in backend.capabilities.features,
            "RESULTS": len(results),
            "OPERANDS": len(operands),
            # Software adapters and Metal divide exactly, and refining needs a fused multiply-add.
            "REFINES": backend.name == "wgpu" and backend.capabilities.device_type != "software",
        }
        read = {places[slot] for slot in used}
        for index, layout in enumerate(operands):
            defines[f"DTYPE{index}"] = layout.dtype.name
            defines[f"BYTES{index}"] = layout.dtype.itemsize
            defines[f"VALUE{index}"] = statements.value_type(layout.dtype)
            defines[f"READ{index}"] = index in read
        pieces = plan_pieces(
            operands,
            len(results),
            backend.capabilities.limits,
            wide_as_bits=wide_as_bits,
            needs_uniform=statements.needs_uniform,
        )
        self._launches = [_repeated(backend, piece, defines, statements) for piece in pieces]

    def produce(self, memories: Sequence[Memory], numbers: Sequence[Number]) -> Tensor:
        """Run a plan that has one result and reads every tensor. It is `launch`, with one call less."""
        layout = self.targets[0]
        result = Memory(device_of(self.backend), layout.nbytes)
        packed = self._statements.pack(numbers, self._operation) if numbers else b""
        for launch in self._launches:
            launch(result, *memories, leading=packed)
        return Tensor(result, layout)

    def launch(self, operands: Sequence[Tensor], numbers: Sequence[Number]) -> None:
        """`operands` are the targets, and then the tensors in `slots`."""
        packed = self._statements.pack(numbers, self._operation) if numbers else b""
        for launch in self._launches:
            launch(*[operand._memory for operand in operands], leading=packed)


def _repeated(
    backend: Backend, piece: Piece, defines: dict[str, Hashable], statements: Statements
) -> RepeatedLaunch:
    kernel = builtin_kernel(backend, piece.shader, None, **defines, **piece.defines)
    windows = {f"data{index}": (index, *bounds) for index, bounds in enumerate(piece.windows)}
    sizes = [max(node.dtype.itemsize, WORD_BYTES) for node in statements.numbers]
    params = bytes(sum(sizes)) + pack_words(piece.words)
    # The uniform is padded to a multiple of its widest field.
    params += bytes(-len(params) % max(sizes, default=WORD_BYTES))
    return RepeatedLaunch(kernel, piece.workgroups, windows, params=params)


def compute(
    operation: str, results: tuple[Node, ...], tensors: Sequence[Tensor], numbers: Sequence[Number]
) -> list[Tensor]:
    """Evaluate expressions of one shape into new tensors, with one kernel."""
    backend = common_backend(operation, *tensors)
    layouts = [tensor._layout for tensor in tensors]
    key = (backend, results, *layouts)
    plan = _plans.get(key) or _plans.put(key, Plan(operation, backend, results, layouts))
    outputs = [Tensor(Memory(device_of(backend), layout.nbytes), layout) for layout in plan.targets]
    plan.launch(outputs + [tensors[slot] for slot in plan.slots], numbers)
    return outputs


def compute_into(
    operation: str, result: Node, tensors: Sequence[Tensor], numbers: Sequence[Number], out: Tensor
) -> Tensor:
    """Evaluate an expression into `out`, as if every input were read before anything is written."""
    if type(out) is not Tensor:
        raise DTypeError(f"{operation}: `out` must be a Tensor, but got {type(out).__name__}.")
    backend, target = common_backend(operation, out, *tensors), out._layout
    tensors, in_place = list(tensors), []
    for slot, tensor in enumerate(tensors):
        if tensor._memory is out._memory:
            if tensor._layout is target:
                in_place.append(slot)
            else:  # It may overlap, and one allocation cannot be bound both to be read and to be written.
                tensors[slot] = convert(operation, tensor, tensor.dtype)
    layouts = [tensor._layout for tensor in tensors]
    key = (backend, result, target, *layouts, *in_place)
    plan = _plans.get(key)
    if plan is None:
        _check_target(operation, result, layouts, target)
        plan = Plan(operation, backend, [cast(result, target.dtype)], layouts, [target], in_place)
        _plans.put(key, plan)
    plan.launch([out] + [tensors[slot] for slot in plan.slots], numbers)
    return out


def convert(operation: str, tensor: Tensor, dtype: np.dtype[np.generic]) -> Tensor:
    """A contiguous copy."""
    memory, layout = tensor._memory, tensor._layout
    key = (memory.backend, layout, dtype)
    plan = _plans.get(key) or _plans.put(
        key, Plan(operation, memory.backend, [cast(tensor_leaf(0, layout.dtype), dtype)], [layout])
    )
    return plan.produce((memory,), ())


def _check_target(operation: str, result: Node, inputs: Sequence[Layout], target: Layout) -> None:
    if target.repeats:
        raise ShapeError(
            f"{operation}: the target of shape {target.shape} is a broadcast, whose elements repeat. "
            "Write to a .copy() of it."
        )
    shape = broadcast_shapes(operation, *(inputs[slot].shape for slot in tensor_slots([result])))
    broadcast(dense(shape, result.dtype), target.shape, operation)
    if not np.can_cast(result.dtype, target.dtype):
        raise DTypeError(
            f"{operation}: the result is {result.dtype}, which the {target.dtype} target cannot hold without "
            f"loss. Convert the operands with .astype(mw.{target.dtype}), or keep the result as a new tensor."
        )


def _check_features(operation: str, backend: Backend, results: Sequence[Node]) -> bool:
    """Refuse arithmetic that the adapter lacks, and say whether 64-bit values must travel as bits."""
    nodes = in_order(results)
    lacking = [n.dtype for n in nodes if n.dtype.itemsize == 8 and not can_compute(backend, n.dtype)]
    for node in nodes:
        if node.arguments and node.name != "astype":
            dtype = node.arguments[-1].dtype
            for needed in (dtype, *lacking) if dtype.itemsize == 8 else (dtype,):
                require_compute(backend, needed, operation)
    return bool(lacking)
