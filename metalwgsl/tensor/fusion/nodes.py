"""Typed expressions. Equal ones are the same object, so one is a cheap key, and is computed once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from metalwgsl.tensor.dtypes import UINT32, DType

MAX_CACHED_NODES = 1 << 16


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Node:
    """`name` is an operation of some family, or a leaf: "tensor", "number" or "position"."""

    name: str
    dtype: DType
    arguments: tuple[Node, ...]
    slot: int  # which of the tensors or numbers that the expression is run on
    weak: bool  # a Python number, which takes its dtype from what it meets


_interned = functools.lru_cache(MAX_CACHED_NODES)(Node)


def node(
    name: str, dtype: DType, arguments: tuple[Node, ...] = (), slot: int = 0, weak: bool = False
) -> Node:
    return _interned(name, dtype, arguments, slot, weak)


# An element's index in a flattened result.
POSITION = node("position", UINT32)


def tensor_leaf(slot: int, dtype: DType) -> Node:
    return node("tensor", dtype, (), slot)


def typed_number(slot: int, dtype: DType) -> Node:
    return node("number", dtype, (), slot)


def in_order(results: Iterable[Node], known: Collection[Node] = ()) -> list[Node]:
    """Every node that the results need, each after its arguments, but not what only `known` ones need."""
    done: dict[Node, None] = {}
    waiting = list(results)[::-1]
    while waiting:  # A long chain must not recurse.
        last = waiting[-1]
        missing = [] if last in known else [each for each in last.arguments if each not in done]
        if missing:
            waiting += reversed(missing)
        else:
            done[waiting.pop()] = None
    return list(done)


def rewritten(results: Sequence[Node], replacement: Callable[[Node], Node | None]) -> list[Node]:
    """The expressions with each node replaced for which `replacement` gives one."""
    new: dict[Node, Node] = {}
    for old in in_order(results):
        arguments = tuple(new[argument] for argument in old.arguments)
        new[old] = replacement(old) or node(old.name, old.dtype, arguments, old.slot)
    return [new[result] for result in results]
