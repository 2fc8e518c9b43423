"""WESL's `@if`, `@elif` and `@else`, which keep or drop the piece of syntax that they stand on."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from metalwgsl.wgsl.limits import MAX_TREE_DEPTH
from metalwgsl.wgsl.source import Edit, Source
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.expression_parser import ExpressionParser
from metalwgsl.wgsl.syntax.lexer import END, KEYWORDS, TEMPLATE_END, TEMPLATE_START

_CONDITIONALS = ("if", "elif", "else")
_OPENERS = ("(", "[", "{", TEMPLATE_START)
_CLOSERS = (")", "]", "}", TEMPLATE_END)


def apply_flags(source: Source, is_set: Callable[[str], bool]) -> Source:
    """`source` without these attributes, and without what they switch off."""
    if not any(f"@{word}" in source.text for word in _CONDITIONALS):
        return source
    return source.edited(_Conditionals(source, is_set).edits())


class _Conditionals(ExpressionParser):
    """Works on tokens, since what is switched off may clash with what is kept."""

    def __init__(self, source: Source, is_set: Callable[[str], bool]) -> None:
        super().__init__(source)
        self._is_set = is_set
        # For the token after each `@if` or `@elif` piece: whether one of its chain was kept.
        self._chains: dict[int, bool] = {}

    def edits(self) -> Iterator[Edit]:
        depth = 0
        unwrapped: set[int] = set()  # the `}` of each kept block of declarations
        while (token := self.texts[self.at]) != END:
            first = self.at
            if token != "@":
                if first in unwrapped:
                    yield self._removal(first, first)
                else:
                    depth += (token == "{") - (token == "}")
                self.at += 1
                continue
            found = self._conditional()
            if found is None:
                continue
            word, attribute, holds = found
            last = self._last_token()
            if word != "if" and first not in self._chains:
                raise self.source.error(self.starts[attribute[0]], f"this `@{word}` follows no `@if`.")
            settled = word != "if" and self._chains[first]
            if word != "else":
                self._chains[last + 1] = settled or holds
            if settled or not holds:
                yield self._removal(first, last)
                self.at = last + 1
                continue
            yield self._removal(*attribute)
            if depth == 0 and self.accept("{"):
                yield self._removal(self.at - 1, self.at - 1)
                unwrapped.add(last)

    def _removal(self, first: int, last: int) -> Edit:
        return Edit(self.starts[first], self.ends[last], " ")

    def _conditional(self) -> tuple[str, tuple[int, int], bool] | None:
        """Pass a run of attributes. Give the conditional one's word, first and last token, and truth."""
        found = None
        while self.accept("@"):
            first, word = self.at - 1, self.word("an attribute's name")
            if word not in _CONDITIONALS:
                if self.texts[self.at] == "(":
                    self.at = self._closing(self.at) + 1
                continue
            if found is not None:
                raise self.source.error(self.starts[first], "write one `@if` here, and join tests with `&&`.")
            holds = True
            if word != "else":
                self.expect("(")
                holds = self._holds(self.expression(), 0)
                self.accept(",")
                self.expect(")")
            found = word, (first, self.at - 1), holds
        return found

    def _holds(self, test: tree.Expression, depth: int) -> bool:
        match test:
            case _ if depth > MAX_TREE_DEPTH:
                raise self.source.error(test.start, f"this is over the nesting limit of {MAX_TREE_DEPTH}.")
            case tree.Literal(value=bool(value)):
                return value
            case tree.Name(template=()):
                return self._is_set(test.name)
            case tree.Unary(operator="!"):
                return not self._holds(test.operand, depth + 1)
            case tree.Binary(operator="&&" | "||"):
                sides = self._holds(test.left, depth + 1), self._holds(test.right, depth + 1)
                return all(sides) if test.operator == "&&" else any(sides)
        raise self.source.error(
            test.start,
            "`@if` takes flags, `true`, `false`, `!`, `&&` and `||`. To compare values, use `#if`.",
        )

    def _last_token(self) -> int:
        """Where the member, parameter, statement or declaration that starts at the cursor ends."""
        texts, at = self.texts, self.at
        opening = texts[at]
        in_list = opening not in (*KEYWORDS, END) and texts[at + 1] == ":"
        while texts[at] not in (*_CLOSERS, END):
            if texts[at] in _OPENERS:
                at = self._closing(at)
                if texts[at] == "}" and opening != "import" and texts[at + 1] != "else":
                    return at
            elif texts[at] == ("," if in_list else ";"):
                return at
            at += 1
        if at == self.at:
            raise self.unexpected("a declaration or a statement after this attribute")
        return at - 1

    def _closing(self, opener: int) -> int:
        depth = 0
        for at in range(opener, len(self.texts)):
            depth += (self.texts[at] in _OPENERS) - (self.texts[at] in _CLOSERS)
            if depth == 0:
                return at
        raise self.source.error(self.starts[opener], "this bracket is never closed.")
