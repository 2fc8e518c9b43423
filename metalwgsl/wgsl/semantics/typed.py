"""Expressions after type checking: overloads chosen, conversions and loads explicit, constants folded."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

from metalwgsl.wgsl.semantics.values import Value
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.tree import node
from metalwgsl.wgsl.types import Handle, Type

# The type of a call that gives no value.
NOTHING = Handle("nothing")
# Names of an Apply: a constructor or a conversion, and an element of a value at a constant index.
CONSTRUCT, INDEX = "construct", "[]"


class Stage(IntEnum):
    """When a value becomes known."""

    CONST = 0
    OVERRIDE = 1
    RUN = 2


@node
class Typed:
    type: Type


@node
class Constant(Typed):
    value: Value  # None if `missing`
    stage: Stage = Stage.CONST
    missing: tree.Override | None = None  # an override with no value that this one depends on


@node
class Apply(Typed):
    """A pure function of its operands: an operator, a constructor, a swizzle or a numeric built-in."""

    function: Callable[..., Value]
    operands: tuple[Typed, ...]
    # The operator, the built-in's name, CONSTRUCT, INDEX, or a member or swizzle with its dot, as in ".xy".
    name: str
    origin: tree.Node | None = None  # None for a conversion that is not written


@node
class ShortCircuit(Typed):
    operator: str
    left: Typed
    right: Typed


@node
class Local(Typed):
    """The value of a `let` or a parameter."""

    declaration: tree.Declaration


@node
class Element(Typed):
    """One element of a value, at an index that is known only at run time."""

    base: Typed
    index: Typed
    origin: tree.Index


@node
class Call(Typed):
    function: tree.Function
    arguments: tuple[Typed, ...]


@node
class Intrinsic(Typed):
    """A built-in that involves memory or other invocations."""

    name: str
    arguments: tuple[Typed, ...]
    origin: tree.Expression


@node
class Place(Typed):
    """A reference to memory. `type` is what is stored there."""

    space: str
    access: str


@node
class Variable(Place):
    declaration: tree.Var


@node
class Pointee(Place):
    pointer: Typed


@node
class MemberPlace(Place):
    base: Place
    position: int


@node
class ElementPlace(Place):
    """An element of an array, a column of a matrix, or a component of a vector."""

    base: Place
    index: Typed
    origin: tree.Expression


@node
class Load(Typed):
    place: Place
    origin: tree.Expression


@node
class AddressOf(Typed):
    place: Place


@node
class BufferView(Typed):
    """A pointer to a `buffer`, as a pointer to another type or to a smaller buffer."""

    buffer: Typed
    extent: tuple[Typed, ...]  # in bytes: the offset and any size. A smaller buffer has neither.
    alignment: int  # what the offset is rounded down to


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Type, ...]
    result: Type


# What a name stands for: a value or a variable, a type, or a function.
Meaning = Typed | Type | Signature


@dataclass(frozen=True)
class Store:
    """An assignment. For `+=` and its kind, `combine` takes the old value and `value`."""

    place: Place
    value: Typed
    combine: Callable[..., Value] | None
    components: tuple[int, ...] = ()  # If it assigns to a swizzle, `place` is the whole vector.


def stage_of(*expressions: Typed) -> Stage:
    stage = Stage.CONST
    for each in expressions:
        if type(each) is not Constant:
            return Stage.RUN
        stage = max(stage, each.stage)
    return stage
