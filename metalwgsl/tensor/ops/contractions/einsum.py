"""`einsum`, as a series of batched matrix products."""

from __future__ import annotations

import functools
import math
import re
import string
import sys
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from metalwgsl.errors import ShapeError
from metalwgsl.tensor.dtypes import BOOL
from metalwgsl.tensor.layout import Shape
from metalwgsl.tensor.ops.elementwise.functions import multiply
from metalwgsl.tensor.ops.inspection.functions import in_one_dtype
from metalwgsl.tensor.ops.manipulation.axes import diagonal
from metalwgsl.tensor.ops.manipulation.functions import squeeze
from metalwgsl.tensor.tensor import Tensor

__all__ = ["einsum"]

MAX_CACHED_EQUATIONS = 256
LETTERS = string.ascii_uppercase + string.ascii_lowercase


class Term(NamedTuple):
    """A tensor, with a letter for each axis."""

    tensor: Tensor
    letters: str

    def arranged(self, *groups: str) -> Tensor:
        """With one axis for each group of letters."""
        ordered = self.tensor.transpose([self.letters.index(letter) for letter in "".join(groups)])
        return ordered.reshape([math.prod(self.sides(group)) for group in groups])

    def sides(self, letters: str) -> list[int]:
        return [self.tensor.shape[self.letters.index(letter)] for letter in letters]


def einsum(subscripts: Any, /, *operands: Any, out: Tensor | None = None, optimize: Any = True) -> Tensor:
    """Sum products in Einstein's notation.

    >>> import metalwgsl as mw
    >>> mw.einsum("ij,j->i", [[1, 2], [3, 4]], [10, 1]).tolist()
    [12, 34]

    Args:
        subscripts: A letter for each axis of each operand, and after `->` those of the result. `...` stands
            for other axes. Without `->`, the result has the letters that occur once, in alphabetical order.
        *operands: The tensors. NumPy's other form, in which each is followed by a list of numbers, works too.
        out: A tensor to store the result in.
        optimize: Ignored, since a cheap order of products is always chosen.

    Returns:
        The result, which is a view if nothing is summed or multiplied.
    """
    if not isinstance(subscripts, str):
        subscripts, operands = _from_lists(subscripts, *operands)
    tensors = in_one_dtype(*operands)
    inputs, output, path = _parse(subscripts, tuple(tensor.shape for tensor in tensors))
    terms = [_distinct(Term(tensor, letters)) for tensor, letters in zip(tensors, inputs, strict=True)]
    for step in path:
        first, *others = (terms.pop(index) for index in sorted(step, reverse=True))
        while others:
            first = _contracted(
                others.pop(), first, output + "".join(term.letters for term in terms + others)
            )
        terms.append(first)
    result = _summed(terms[0], output)
    missing = "".join(letter for letter in output if letter not in result.letters)
    ordered = Term(result.tensor[(..., *[None] * len(missing))], result.letters + missing).arranged(*output)
    return ordered if out is None else multiply(ordered, True, out=out)


def _from_lists(*arguments: Any) -> tuple[str, tuple[Any, ...]]:
    def spelt(axes: Sequence[Any]) -> str:
        return "".join("..." if axis is Ellipsis else LETTERS[axis] for axis in axes)

    output = f"->{spelt(arguments[-1])}" if len(arguments) % 2 else ""
    return ",".join(map(spelt, arguments[1::2])) + output, arguments[:-1:2]


@functools.lru_cache(MAX_CACHED_EQUATIONS)
def _parse(subscripts: str, shapes: tuple[Shape, ...]) -> tuple[list[str], str, list[tuple[int, ...]]]:
    """The letters of each operand and of the result, and the order of the products, which NumPy chooses."""
    stand_ins = [np.broadcast_to(0, shape) for shape in shapes]
    try:
        path = np.einsum_path(subscripts, *stand_ins, optimize=("greedy", sys.maxsize))[0][1:]
    except (ValueError, IndexError) as error:
        raise ShapeError(f"einsum: {subscripts!r} does not suit the shapes {shapes}. {error}") from None
    left, arrow, output = re.sub(r"\s", "", subscripts).partition("->")
    spare = "".join(letter for letter in LETTERS if letter not in left)
    given = left.split(",")
    hidden = [
        len(shape) - len(letters.replace("...", "")) for letters, shape in zip(given, shapes, strict=True)
    ]
    inputs = [
        letters.replace("...", spare[:count][::-1]) for letters, count in zip(given, hidden, strict=True)
    ]
    if not arrow:
        output = "..." + "".join(letter for letter in LETTERS if left.count(letter) == 1)
    return inputs, output.replace("...", spare[: max(hidden)][::-1]), path


def _distinct(term: Term) -> Term:
    """With no letter twice, and no axis of length 1, since that would have to broadcast."""
    tensor, letters = term
    while twice := next((letter for letter in letters if letters.count(letter) > 1), None):
        first, last = letters.index(twice), letters.rindex(twice)
        if tensor.shape[first] != tensor.shape[last]:
            raise ShapeError(f"einsum: the axes named {twice!r} of shape {term.tensor.shape} are not equal.")
        tensor = diagonal(tensor, 0, first, last)
        letters = letters[:first] + letters[first + 1 : last] + letters[last + 1 :] + twice
    return Term(
        squeeze(tensor), "".join(each for each, side in zip(letters, tensor.shape, strict=True) if side != 1)
    )


def _summed(term: Term, kept: Collection[str]) -> Term:
    tensor, letters = term
    if axes := tuple(axis for axis, letter in enumerate(letters) if letter not in kept):
        tensor = tensor.any(axes) if tensor.dtype == BOOL else tensor.sum(axes, dtype=tensor.dtype)
    return Term(tensor, "".join(letter for letter in letters if letter in kept))


def _contracted(left: Term, right: Term, kept: str) -> Term:
    left, right = _summed(left, kept + right.letters), _summed(right, kept + left.letters)
    shared = [letter for letter in left.letters if letter in right.letters]
    batch, depth = ("".join(each for each in shared if (each in kept) == keep) for keep in (True, False))
    rows, columns = ("".join(each for each in term.letters if each not in shared) for term in (left, right))
    # The batch keeps its axes, since matmul reads any strides there and merging them might copy.
    a, b = left.arranged(*batch, rows, depth), right.arranged(*batch, depth, columns)
    product = a @ b if depth else a * b
    return Term(product.reshape(left.sides(batch + rows) + right.sides(columns)), batch + rows + columns)
