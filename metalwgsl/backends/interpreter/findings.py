"""What the sanitizer reports."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["race", "out-of-bounds", "divergent-barrier", "uninitialized", "nontermination"]


@dataclass(frozen=True)
class Finding:
    """One fault in a kernel. The details are those of the first time that it happened."""

    kind: Kind
    file: str
    line: int
    variable: str | None
    index: (
        int | None
    )  # the index that is out of bounds, or else the element of the variable's outermost array
    invocations: tuple[
        tuple[int, int, int], ...
    ]  # global ids: the one at `line`, then the other party if any
    other_line: int | None  # of the other access in a race
    count: int  # the accesses, or for a barrier the workgroups, that were folded into this finding
    _explanation: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        repeats = f" ({self.count:,} times)" if self.count > 1 else ""
        return f"{self.file}:{self.line}: {self.kind}{repeats}: {self._explanation}"
