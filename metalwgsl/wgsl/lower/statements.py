"""Lowers the statements of one function.

Every local has a name of its own, so nothing is shadowed. Every loop is a `loop`, every assignment is a plain
one, and every `var` has an initial value, since naga leaves one in a loop as the last pass left it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from metalwgsl.wgsl.lower.code import LITERAL, NAME, Code, Path, Variable
from metalwgsl.wgsl.lower.declarations import Line
from metalwgsl.wgsl.lower.expressions import Expressions, ModuleScope, pointer_to
from metalwgsl.wgsl.lower.names import PREFIX, Scope
from metalwgsl.wgsl.lower.passes.loops import second_exit
from metalwgsl.wgsl.semantics.typed import CONSTRUCT, NOTHING, Constant
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import Handle, Pointer, Vector

# Blocks that are lowered by someone else. It is given the function being lowered, and gives a statement.
Substitutes = Mapping[tree.Compound, Callable[["Statements"], str]]

_INDENT = "    "
_JUMPS = {tree.Break: "break;", tree.Continue: "continue;", tree.Discard: "discard;"}


class Statements(Expressions):
    def __init__(self, module: ModuleScope, origin: int, substitutes: Substitutes) -> None:
        super().__init__(module)
        self.lines: list[Line] = []
        self.scope = Scope(outer=module.unit.scope)
        self._substitutes = substitutes
        self._origin = origin
        self._indent = _INDENT
        self._kept: set[tree.Declaration] = set()  # the `let`s that a `continuing` block uses

    def claim(self, name: str) -> str:
        """A name for a local that the user calls `name`."""
        return self.scope.claim(f"{PREFIX}user_{name}" if name.startswith(PREFIX) else name)

    def emit(self, text: str) -> None:
        self.lines.append(Line(self._indent + text, self._origin))

    def named(self, name: str, value: Code, keyword: str = "let") -> Code:
        self.emit(f"{keyword} {name} = {value.text};")
        return Code(value.type, name, NAME, known=value.known)

    def sequence(self, statements: Sequence[tree.Statement]) -> bool:
        """Lower those that control can reach. True if it cannot reach their end."""
        for statement in statements:
            self._origin = statement.start
            if self._statement(statement):
                return True
        return False

    def _nested(self, statements: Sequence[tree.Statement]) -> bool:
        outer = self._indent
        self._indent += _INDENT
        ended = self.sequence(statements)
        self._indent = outer
        return ended

    def _statement(self, statement: tree.Statement) -> bool:
        match statement:
            case tree.Let():
                self._let(statement)
            case tree.Assign(target=None):
                self._discard(statement.value)
            case tree.Assign() | tree.Increment():
                self._assign(statement)
            case tree.Var():
                self._variable(statement)
            case tree.If():
                return self._if(statement)
            case tree.Return():
                self.emit(f"return {self.operand(statement.value)};" if statement.value else "return;")
                return True
            case tree.CallStatement():
                call = self.operand(statement.call)
                self.emit(
                    f"{call};" if self.semantics.operands[statement.call].type is NOTHING else f"_ = {call};"
                )
            case tree.For() | tree.While() | tree.Loop():
                self._loop(statement)
            case tree.Compound() if statement in self._substitutes:
                self.emit(self._substitutes[statement](self))
            case tree.Compound():
                return self.sequence(statement.statements)
            case tree.Switch():
                self._switch(statement)
            case tree.Break() | tree.Continue() | tree.Discard():
                self.emit(_JUMPS[type(statement)])
                return not isinstance(statement, tree.Discard)
        return False

    def _let(self, let: tree.Let) -> None:
        value = self.operand(let.initializer)
        keyword = "var" if let in self._kept else "let"
        if value.path is not None:
            value = pointer_to(self._settled(value.path, f"{let.name}_index", keyword), value.type)
        elif not isinstance(value.type, Handle):
            value = self.named(self.claim(let.name), value, keyword)
        self.values[let] = value

    def _variable(self, declaration: tree.Var) -> None:
        type_ = self.semantics.resolved_type(declaration)
        initializer = declaration.initializer
        value = self.unit.zero(type_) if initializer is None else self.operand(initializer)
        name = self.named(self.claim(declaration.name), value, "var").text
        self.variables[declaration] = Variable(name, type_, "function")

    def _settled(self, path: Path, stem: str, keyword: str = "let") -> Path:
        """The same place, whose indices are evaluated here and keep their values."""
        steps = (
            step
            if isinstance(step, str) or step.operation in (LITERAL, NAME)
            else self.named(self.claim(stem), step, keyword)
            for step in path.steps
        )
        return Path(path.root, tuple(steps), path.type)

    def _discard(self, expression: tree.Expression) -> None:
        if isinstance(self.semantics.operands[expression], Constant):
            return
        value = self.operand(expression)
        if value.path is not None:
            self._settled(value.path, "index")
        elif not isinstance(value.type, Handle):
            self.emit(f"_ = {value};")

    def _assign(self, statement: tree.Assign | tree.Increment) -> None:
        store = self.semantics.stores[statement]
        path = self.path(store.place)
        if store.combine is not None or store.components:
            path = self._settled(path, "index")
        value = self.value(store.value)
        if store.components:
            value = self._with_components(path, store.components, statement.operator, value)
        elif statement.operator is not None:
            old = path.root.load(path)
            value = self.unit.apply(statement.operator, old.type, old, value)
        self.emit(path.root.store(path, value))

    def _with_components(
        self, path: Path, positions: Sequence[int], operator: str | None, value: Code
    ) -> Code:
        """The vector at `path` after an assignment to a swizzle of it."""
        assert isinstance(path.type, Vector)
        scalar, apply = path.type.scalar, self.unit.apply
        if operator is not None:
            swizzled = Vector(len(positions), scalar)
            old = apply("." + "".join("xyzw"[each] for each in positions), swizzled, path.root.load(path))
            value = apply(operator, swizzled, old, value)
        new = self.named(self.claim("components"), value)
        old = self.named(self.claim("vector"), path.root.load(path))
        picks = ((new, positions.index(i)) if i in positions else (old, i) for i in range(path.type.size))
        return apply(CONSTRUCT, path.type, *(apply(f".{'xyzw'[i]}", scalar, each) for each, i in picks))

    def _if(self, statement: tree.If) -> bool:
        """A clause whose condition is known is dropped, or ends the chain."""
        opening, ended, last = "if", True, statement.otherwise
        for clause in statement.clauses:
            self._origin = clause.condition.start
            condition = self.operand(clause.condition)
            if condition.known is None:
                self.emit(f"{opening} {condition} {{")
                ended &= self._nested((clause.body,))
                opening = "} else if"
            elif condition.known[0]:
                last = clause.body
                break
        if opening == "if":
            return last is not None and self.sequence((last,))
        if last is not None:
            self.emit("} else {")
            ended &= self._nested((last,))
        self.emit("}")
        return ended and last is not None

    def _switch(self, statement: tree.Switch) -> None:
        self.emit(f"switch {self.operand(statement.selector)} {{")
        for case in statement.cases:
            labels = [self.operand(label).text for label in case.selectors] + ["default"] * case.is_default
            self.emit(f"case {', '.join(labels)} {{")
            self._nested(case.body.statements)
            self.emit("}")
        self.emit("}")

    def _loop(self, loop: tree.For | tree.While | tree.Loop) -> None:
        if isinstance(loop, tree.For) and loop.initializer is not None:
            self._statement(loop.initializer)
        self.emit("loop {")
        if first := second_exit(self.unit, loop):
            self.emit(_INDENT + first)
        continuing: Sequence[tree.Statement] = ()
        break_if = None
        if isinstance(loop, tree.Loop):
            continuing, break_if = loop.continuing.statements if loop.continuing else (), loop.break_if
            self._keep_for_continuing(loop)
        else:
            continuing = (loop.update,) if isinstance(loop, tree.For) and loop.update else ()
            if loop.condition is not None:
                self.emit(f"{_INDENT}if {self.operand(loop.condition)} {{}} else {{ break; }}")
        if self._nested(loop.body.statements) and isinstance(loop, tree.Loop):
            self._declare_unreached(loop)
        if continuing or break_if:
            self.emit("continuing {")
            self._nested(continuing)
            if break_if is not None:
                done = self.named(self.claim("done"), self.operand(break_if), "var")
                self.emit(f"break if {done};")
            self.emit("}")
        self.emit("}")

    def _keep_for_continuing(self, loop: tree.Loop) -> None:
        """In MSL and GLSL, naga writes `continuing` at the top of the next pass, and `break if` after it.

        A `let` that they use is then worked out afresh, from variables that may have changed. A `var` is not.
        """
        later = (node for part in (loop.continuing, loop.break_if) if part for node in tree.walk(part))
        used = {node.declaration for node in later if isinstance(node, tree.Name)}
        for let in reversed(loop.body.statements):
            if isinstance(let, tree.Let) and let in used:
                self._kept.add(let)
                if isinstance(self.semantics.resolved_type(let), Pointer):
                    used.update(node.declaration for node in tree.walk(let) if isinstance(node, tree.Name))

    def _declare_unreached(self, loop: tree.Loop) -> None:
        """`continuing` may name what the body declares after a jump, though it can then never run."""
        for statement in loop.body.statements if loop.continuing else ():
            declared = statement in self.values or statement in self.variables
            if isinstance(statement, (tree.Let, tree.Var)) and not declared:
                self._statement(statement)
