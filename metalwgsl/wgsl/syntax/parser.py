"""The grammar of statements and declarations."""

from __future__ import annotations

import threading
from collections import OrderedDict

from metalwgsl.wgsl.limits import MAX_BLOCK_DEPTH, MAX_ELSE_IF_CLAUSES
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.expression_parser import ExpressionParser
from metalwgsl.wgsl.syntax.lexer import (
    ASSIGNMENTS,
    END,
    KEYWORDS,
    RESERVED_WORDS,
    TEMPLATE_END,
    TEMPLATE_START,
)
from metalwgsl.wgsl.syntax.names import resolve

# A tree takes about 50 bytes for each character of its text.
CACHED_CHARACTERS = 400_000
CACHED_MODULES = 64

_SPACES = ("function", "private", "workgroup", "uniform", "storage", "immediate", "push_constant")
_ACCESS_MODES = ("read", "read_write")
_DIRECTIVES = ("enable", "requires", "diagnostic")
_JUMPS: dict[str, type[tree.Break | tree.Continue | tree.Discard]] = {
    "break": tree.Break,
    "continue": tree.Continue,
    "discard": tree.Discard,
}

Attributes = tuple[tree.Attribute, ...]

_cache: OrderedDict[str, tree.Module] = OrderedDict()
_cache_lock = threading.Lock()


def parse(source: Source) -> tree.Module:
    """The tree of `source`, with names resolved. Recently parsed text gives the same tree again."""
    with _cache_lock:
        if source.text in _cache:
            _cache.move_to_end(source.text)
            return _cache[source.text]
    module = Parser(source).module()
    resolve(source, module)
    with _cache_lock:
        _cache[source.text] = module
        while len(_cache) > CACHED_MODULES or (len(_cache) > 1 and sum(map(len, _cache)) > CACHED_CHARACTERS):
            _cache.popitem(last=False)
    return module


class Parser(ExpressionParser):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._block_depth = 0
        self._diagnostics: list[tree.Attribute] = []

    def module(self) -> tree.Module:
        directives, declarations, assertions = [], [], []
        while (token := self.texts[self.at]) != END:
            # Directives may follow declarations, as they do in included files.
            if token in _DIRECTIVES:
                directives.append(self._directive())
            elif token == "const_assert":
                assertions.append(self._const_assert())
            elif not self.accept(";") and (declaration := self.global_declaration()):
                declarations.append(declaration)
        parts = tuple(directives), tuple(declarations), tuple(assertions), tuple(self._diagnostics)
        return tree.Module(0, len(self.source.text), *parts)

    def _directive(self) -> tree.Directive:
        start, keyword = self.starts[self.at], self.word("a directive")
        if keyword == "diagnostic":
            self.expect("(")
            names = [self.source.text[part.start : part.end] for part in self.expressions(")")]
        else:
            names = [self.word("an extension's name")]
            while self.accept(",") and self.texts[self.at] != ";":
                names.append(self.word("an extension's name"))
        self.expect(";")
        return tree.Directive(start, self.last_end(), keyword, tuple(names))

    def _attributes(self) -> Attributes:
        found: dict[str, tree.Attribute] = {}
        known = len(self._diagnostics)
        while self.accept("@"):
            start, name = self.starts[self.at - 1], self.word("an attribute's name")
            if name in found:
                raise self.source.error(start, f"`@{name}` is given twice.")
            arguments = self.expressions(")") if self.accept("(") else ()
            attribute = tree.Attribute(start, self.last_end(), name, arguments)
            if name == "diagnostic":
                self._diagnostics.append(attribute)
            else:
                found[name] = attribute
        for attribute in self._diagnostics[known:]:
            attribute.target = self.starts[self.at]
        return tuple(found.values())

    def _statement_attributes(self) -> None:
        for attribute in self._attributes():
            raise self.source.error(attribute.start, f"a statement cannot have `@{attribute.name}`.")

    def new_name(self) -> tuple[str, int]:
        start, name = self.starts[self.at], self.word("a name")
        if name in KEYWORDS or name in RESERVED_WORDS:
            raise self.source.error(start, f"`{name}` is a reserved word in WGSL. Choose another name.")
        if name == "_" or name.startswith("__"):
            raise self.source.error(start, "a name may not be `_` or start with `__`. Choose another name.")
        return name, start

    def global_declaration(self) -> tree.Global | None:
        """The linker's parser gives None for an `import`."""
        start, attributes = self.starts[self.at], self._attributes()
        declaration: tree.Global
        if self.accept("fn"):
            return self.function(start, attributes, self.new_name())
        if self.accept("struct"):
            return self._struct(start, attributes)
        if self.accept("var"):
            declaration = self._var(start, attributes, "handle")
        elif self.accept("const"):
            declaration = tree.Const(start, 0, *self.new_name(), attributes, self._type(), self._value())
        elif self.accept("override"):
            named, type_ = self.new_name(), self._type()
            initializer = self.expression() if self.accept("=") else None
            declaration = tree.Override(start, 0, *named, attributes, type_, initializer)
        elif self.accept("alias"):
            named = self.new_name()
            self.expect("=")
            declaration = tree.Alias(start, 0, *named, attributes, self.name())
        else:
            raise self.unexpected("a declaration (`fn`, `var`, `const`, `override`, `struct` or `alias`)")
        self.expect(";")
        declaration.end = self.last_end()
        return declaration

    def _type(self) -> tree.Name | None:
        return self.name() if self.accept(":") else None

    def _value(self) -> tree.Expression:
        self.expect("=")
        return self.expression()

    def _var(self, start: int, attributes: Attributes, space: str) -> tree.Var:
        access = None
        if self.accept(TEMPLATE_START):
            space = self._one_of(_SPACES).replace("push_constant", "immediate")
            if self.accept(",") and self.texts[self.at] != TEMPLATE_END:
                access = self._one_of(_ACCESS_MODES)
                self.accept(",")
            self.expect(TEMPLATE_END)
        named, type_ = self.new_name(), self._type()
        initializer = self.expression() if self.accept("=") else None
        if type_ is None and initializer is None:
            raise self.source.error(named[1], f"`{named[0]}` needs a type or a first value.")
        return tree.Var(start, self.last_end(), *named, attributes, space, access, type_, initializer)

    def _one_of(self, words: tuple[str, ...]) -> str:
        if self.texts[self.at] not in words:
            raise self.unexpected(" or ".join(f"`{word}`" for word in words))
        return self.word("a word")

    def _typed_names(self, closer: str) -> list[tuple[int, int, str, int, Attributes, tree.Name]]:
        found = []
        while not self.accept(closer):
            start, attributes, named = self.starts[self.at], self._attributes(), self.new_name()
            self.expect(":")
            type_ = self.name()
            found.append((start, type_.end, *named, attributes, type_))
            if not self.accept(",") and self.texts[self.at] != closer:
                raise self.unexpected(f"`,` or `{closer}`")
        return found

    def _struct(self, start: int, attributes: Attributes) -> tree.Struct:
        name, name_start = self.new_name()
        self.expect("{")
        members = tuple(tree.StructMember(*parts) for parts in self._typed_names("}"))
        if not members:
            raise self.source.error(name_start, f"struct `{name}` needs at least one member.")
        return tree.Struct(start, self.last_end(), name, name_start, attributes, members)

    def function(self, start: int, attributes: Attributes, named: tuple[str, int]) -> tree.Function:
        self.expect("(")
        parameters = tuple(tree.Parameter(*parts) for parts in self._typed_names(")"))
        marks, result = (self._attributes(), self.name()) if self.accept("->") else ((), None)
        body = self._block()
        return tree.Function(start, body.end, *named, attributes, parameters, marks, result, body)

    def _const_assert(self) -> tree.ConstAssert:
        start = self.starts[self.at]
        self.expect("const_assert")
        condition = self.expression()
        self.expect(";")
        return tree.ConstAssert(start, self.last_end(), condition)

    def _block(self) -> tree.Compound:
        start, statements = self._open_block()
        return self._close_block(start, statements)

    def _open_block(self) -> tuple[int, list[tree.Statement]]:
        """Read up to the `}`, or up to the `continuing` or `break if` that may close a loop's block."""
        self._statement_attributes()
        start = self.starts[self.at]
        self.expect("{")
        self._block_depth += 1
        if self._block_depth > MAX_BLOCK_DEPTH:
            message = f"this block is over the nesting limit of {MAX_BLOCK_DEPTH}. Move part into a function."
            raise self.source.error(start, message)
        statements = []
        while (token := self.texts[self.at]) not in ("}", "continuing"):
            if token == END:
                raise self.source.error(start, "this `{` is never closed.")
            if token == "break" and self.texts[self.at + 1] == "if":
                break
            if not self.accept(";"):
                statements.append(self._statement())
        return start, statements

    def _close_block(self, start: int, statements: list[tree.Statement]) -> tree.Compound:
        misplaced = {
            "continuing": "`continuing` must be the last part of a `loop`.",
            "break": "`break if` must be the last statement of a `continuing` block.",
        }
        if self.texts[self.at] in misplaced:
            raise self.source.error(self.starts[self.at], misplaced[self.texts[self.at]])
        self.expect("}")
        self._block_depth -= 1
        return tree.Compound(start, self.last_end(), tuple(statements))

    def _statement(self) -> tree.Statement:
        start = self.starts[self.at]
        if self.texts[self.at] == "@":
            self._statement_attributes()
        statement: tree.Statement
        match token := self.texts[self.at]:
            case "{":
                return self._block()
            case "if":
                return self._if(start)
            case "switch":
                return self._switch(start)
            case "loop":
                return self._loop(start)
            case "for":
                return self._for(start)
            case "while":
                self.at += 1
                condition, body = self.expression(), self._block()
                return tree.While(start, body.end, condition, body)
            case "const_assert":
                return self._const_assert()
            case "return":
                self.at += 1
                statement = tree.Return(start, 0, None if self.texts[self.at] == ";" else self.expression())
            case "break" | "continue" | "discard":
                self.at += 1
                statement = _JUMPS[token](start, 0)
            case _:
                statement = self._simple_statement()
        self.expect(";")
        statement.end = self.last_end()
        return statement

    def _simple_statement(self) -> tree.Statement:
        """A declaration, an assignment or a call, without its `;`."""
        start, token = self.starts[self.at], self.texts[self.at]
        if self.accept("var"):
            return self._var(start, (), "function")
        if token in ("let", "const"):
            self.at += 1
            named, type_, value = self.new_name(), self._type(), self._value()
            kind: type[tree.Let | tree.Const] = tree.Let if token == "let" else tree.Const
            return kind(start, self.last_end(), *named, (), type_, value)
        if self.accept("_"):
            value = self._value()
            return tree.Assign(start, self.last_end(), None, None, value)
        if token in KEYWORDS or not (token.isidentifier() or token in ("(", "*", "&", tree.BUILT_IN_MARK)):
            raise self.unexpected("a statement")
        target = self.unary()
        operator = self.texts[self.at]
        if operator in ASSIGNMENTS:
            self.at += 1
            value = self.expression()
            return tree.Assign(start, self.last_end(), target, operator[:-1] or None, value)
        if operator in ("++", "--"):
            self.at += 1
            return tree.Increment(start, self.last_end(), target, operator[0])
        if not isinstance(target, tree.Call):
            raise self.unexpected("an assignment or a call")
        return tree.CallStatement(start, self.last_end(), target)

    def _if(self, start: int) -> tree.If:
        clauses: list[tree.Clause] = []
        otherwise = None
        while self.accept("if"):
            clause_start = self.starts[self.at - 1]
            if len(clauses) > MAX_ELSE_IF_CLAUSES:
                message = f"this `if` is over the limit of {MAX_ELSE_IF_CLAUSES} `else if`s. Use `switch`."
                raise self.source.error(clause_start, message)
            condition, body = self.expression(), self._block()
            clauses.append(tree.Clause(clause_start, body.end, condition, body))
            if not self.accept("else"):
                break
        else:
            otherwise = self._block()
        return tree.If(start, self.last_end(), tuple(clauses), otherwise)

    def _switch(self, start: int) -> tree.Switch:
        self.expect("switch")
        selector = self.expression()
        self._statement_attributes()
        self.expect("{")
        cases, defaults = [], 0
        while not self.accept("}"):
            case_start, selectors = self.starts[self.at], list[tree.Expression | None]()
            if self._one_of(("case", "default")) == "default":
                selectors.append(None)
            while not selectors or (self.accept(",") and self.texts[self.at] not in (":", "{", "@")):
                selectors.append(None if self.accept("default") else self.expression())
            self.accept(":")
            body = self._block()
            values = tuple(value for value in selectors if value is not None)
            defaults += len(selectors) - len(values)
            cases.append(tree.Case(case_start, body.end, values, len(values) < len(selectors), body))
        if defaults != 1:
            raise self.source.error(start, "a `switch` needs exactly one `default`.")
        return tree.Switch(start, self.last_end(), selector, tuple(cases))

    def _loop(self, start: int) -> tree.Loop:
        self.expect("loop")
        body = self._open_block()
        continuing, break_if = None, None
        if self.accept("continuing"):
            opened = self._open_block()
            if self.accept("break"):
                self.expect("if")
                break_if = self.expression()
                self.expect(";")
            continuing = self._close_block(*opened)
        block = self._close_block(*body)
        return tree.Loop(start, block.end, block, continuing, break_if)

    def _for(self, start: int) -> tree.For:
        self.expect("for")
        self.expect("(")
        initializer = None if self.texts[self.at] == ";" else self._simple_statement()
        self.expect(";")
        condition = None if self.texts[self.at] == ";" else self.expression()
        self.expect(";")
        if self.texts[self.at] in ("var", "let", "const"):
            raise self.unexpected("an assignment or a call")
        update = None if self.texts[self.at] == ")" else self._simple_statement()
        self.expect(")")
        body = self._block()
        return tree.For(start, body.end, initializer, condition, update, body)
