"""The token cursor, and the grammar of expressions and types."""

from __future__ import annotations

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.limits import MAX_BRACKET_DEPTH
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.lexer import END, KEYWORDS, TEMPLATE_END, TEMPLATE_START, number, tokenize

# WGSL leaves some of these pairs unordered and asks for parentheses. naga orders them as C does.
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {operator: rank for rank, level in enumerate(_LEVELS, 1) for operator in level.split()}
_PREFIXES = frozenset("-!~*&")
_SPELLINGS = {TEMPLATE_START: "`<`", TEMPLATE_END: "`>`", END: "the end of the text"}


def _spelled(token: str) -> str:
    return _SPELLINGS.get(token, f"`{token}`")


class ExpressionParser:
    def __init__(self, source: Source, start: int = 0, end: int | None = None) -> None:
        self.source = source
        self.texts, self.starts, self.ends = tokenize(source, start, end)
        self.at = 0  # the next token
        self._depth = 0

    def accept(self, token: str) -> bool:
        if self.texts[self.at] != token:
            return False
        self.at += 1
        return True

    def expect(self, token: str) -> None:
        if self.texts[self.at] != token:
            # A missing `;` is noticed on the line after the one that lacks it.
            raise self.unexpected(_spelled(token), self.last_end() if token == ";" else None)
        self.at += 1

    def unexpected(self, wanted: str, offset: int | None = None) -> CompileError:
        found = _spelled(self.texts[self.at])
        place = self.starts[self.at] if offset is None else offset
        return self.source.error(place, f"expected {wanted}, but found {found}.")

    def last_end(self) -> int:
        return self.ends[self.at - 1]

    def word(self, wanted: str) -> str:
        token = self.texts[self.at]
        if not token.isidentifier():
            raise self.unexpected(wanted)
        self.at += 1
        return token

    def expression(self) -> tree.Expression:
        """Operators are sorted with a stack, so that only brackets recurse."""
        start = self.starts[self.at]
        value = self.unary()
        rank = self._rank()
        waiting: list[tuple[int, int, int, tree.Expression]] = []
        while rank:
            waiting.append((rank, self.at, start, value))
            self.at += 1
            start = self.starts[self.at]
            value = self.unary()
            rank = self._rank()
            while waiting and waiting[-1][0] >= rank:
                _, at, start, left = waiting.pop()
                value = tree.Binary(start, self.last_end(), self.texts[at], left, value, self.starts[at])
        return value

    def _rank(self) -> int:
        """The precedence of the next token, or 0 if it is no operator. In `a--b`, `--` is two signs."""
        at = self.at
        if self.texts[at] == "--" and self.texts[at + 1] not in (";", ")"):
            self.texts[at : at + 1] = "-", "-"
            self.starts.insert(at + 1, self.starts[at] + 1)
            self.ends.insert(at, self.ends[at] - 1)
        return _PRECEDENCE.get(self.texts[at], 0)

    def unary(self) -> tree.Expression:
        token, start = self.texts[self.at], self.starts[self.at]
        self._descend()
        value: tree.Expression
        if token in _PREFIXES:
            self.at += 1
            operand = self.unary()
            value = tree.Unary(start, self.last_end(), token, operand)
        else:
            value = self._primary(token, start)
            while (token := self.texts[self.at]) in (".", "["):
                self.at += 1
                if token == ".":
                    member = self.word("a member's name")
                    value = tree.Access(start, self.last_end(), value, member)
                else:
                    index = self.expression()
                    self.expect("]")
                    value = tree.Index(start, self.last_end(), value, index)
        self._depth -= 1
        return value

    def identifier(self, wanted: str) -> str:
        token = self.texts[self.at]
        if not token.isidentifier() or token in KEYWORDS or token == "_":
            raise self.unexpected(wanted)
        self.at += 1
        return token

    def spelling(self, wanted: str) -> str:
        """The text of a Name. The linker's parser reads paths here."""
        mark = tree.BUILT_IN_MARK if self.accept(tree.BUILT_IN_MARK) else ""
        return mark + self.identifier(wanted)

    def name(self, wanted: str = "a type") -> tree.Name:
        start, token = self.starts[self.at], self.spelling(wanted)
        template: tuple[tree.Expression, ...] = ()
        if self.accept(TEMPLATE_START):
            if self.texts[self.at] == TEMPLATE_END:
                raise self.unexpected("a type")
            template = self.expressions(TEMPLATE_END)
        return tree.Name(start, self.last_end(), token, template)

    def expressions(self, closer: str) -> tuple[tree.Expression, ...]:
        """A list with commas, up to and including `closer`."""
        found = []
        while not self.accept(closer):
            found.append(self.expression())
            if not self.accept(",") and self.texts[self.at] != closer:
                raise self.unexpected(f"`,` or {_spelled(closer)}")
        return tuple(found)

    def _primary(self, token: str, start: int) -> tree.Expression:
        if token == "(":
            self.at += 1
            inner = self.expression()
            self.expect(")")
            return inner
        if token in ("true", "false"):
            self.at += 1
            return tree.Literal(start, self.last_end(), token == "true", "")
        if token.lstrip(".")[:1].isdigit():
            parsed = number(token)
            if parsed is None:
                raise self.source.error(start, f"`{token[:40]}` is not a valid number in WGSL.")
            self.at += 1
            return tree.Literal(start, self.last_end(), *parsed)
        name = self.name("an expression")
        if not self.accept("("):
            return name
        arguments = self.expressions(")")
        return tree.Call(start, self.last_end(), name, arguments)

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_BRACKET_DEPTH:
            raise self.source.error(
                self.starts[self.at],
                f"this expression is over the nesting limit of {MAX_BRACKET_DEPTH}. Split it with `let`.",
            )
