"""What the sanitizer reports."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal, get_args

from metalwgsl.pickling import pickled
from metalwgsl.wgsl.suggestions import did_you_mean

Kind = Literal["race", "out-of-bounds", "divergent-barrier", "uninitialized", "undefined", "nontermination"]


@pickled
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


@dataclass(frozen=True)
class Ignored:
    """Findings to let pass: those of a kind, or only those at one line."""

    kind: str
    file: str | None = None  # the end of its path
    line: int | None = None

    @classmethod
    def parse(cls, text: object, other_kinds: Sequence[str] = ()) -> Ignored:
        """From "KIND", "KIND:LINE" or "KIND:FILE:LINE"."""
        match = re.fullmatch(r"([^:]+)(?::(?:(.+):)?([0-9]{1,9}))?", text) if isinstance(text, str) else None
        if match is None:
            raise ValueError(
                f'Cannot ignore {text!r:.80}. Write a kind, or a kind and a line, as in "race:42".'
            )
        if match[1] not in (kinds := [*get_args(Kind), *other_kinds]):
            advice = f"{did_you_mean(match[1], kinds)} The kinds are: {', '.join(kinds)}."
            raise ValueError(f"There is no kind of finding {match[1]!r:.80} to ignore.{advice}")
        if match[1] in other_kinds and match[3]:
            raise ValueError(f'A failure of the kind `{match[1]}` has no line. Write "{match[1]}" alone.')
        if match[1] == "nontermination":
            raise ValueError(
                "`nontermination` cannot be ignored, since it stops the launch. Use smaller inputs."
            )
        return cls(match[1], match[2], int(match[3]) if match[3] else None)

    def covers(self, kind: Kind, file: str, line: int) -> bool:
        in_file = self.file is None or PurePath(file).match(self.file)
        return kind == self.kind and self.line in (None, line) and in_file

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.kind, self.file, self.line) if part is not None)


def parse_ignored(ignore: object, other_kinds: Sequence[str] = ()) -> list[Ignored]:
    """What an `ignore=` argument means: one text, or any number of them."""
    listed = ignore if isinstance(ignore, Iterable) and not isinstance(ignore, str) else [ignore]
    return [] if ignore is None else [Ignored.parse(text, other_kinds) for text in listed]
