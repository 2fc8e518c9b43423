"""Lowers an entry point, and the variables and functions that it reaches."""

from __future__ import annotations

from collections import deque

from metalwgsl.wgsl.lower import passes
from metalwgsl.wgsl.lower.code import NAME, Code, Path, Variable
from metalwgsl.wgsl.lower.declarations import Line
from metalwgsl.wgsl.lower.entry import Inputs
from metalwgsl.wgsl.lower.expressions import Route, pointer_to
from metalwgsl.wgsl.lower.statements import Statements, Substitutes
from metalwgsl.wgsl.lower.target import Target
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.semantics.folding import is_finite
from metalwgsl.wgsl.semantics.typed import NOTHING, Constant
from metalwgsl.wgsl.source import Source, SourceBuilder
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import Pointer

MAX_COPIES = 1000


class Lowering:
    """Make one, add to `unit` and `inputs` what the launch needs, and call `finish`."""

    def __init__(self, program: Program, target: Target) -> None:
        program.check()
        self.unit = Unit(program, target, passes.rewrites_for(target))
        self.variables: dict[tree.Declaration, Variable] = {}
        self.literals: dict[Constant, Code] = {}
        self.inputs = Inputs(self.unit)
        self._copies: dict[tuple[tree.Function, tuple[Route, ...]], str] = {}
        self._copied: set[tree.Function] = set()
        self._waiting: deque[tuple[tree.Function, tuple[Route, ...], str]] = deque()
        wanted: set[tree.Declaration] = set(program.declarations)
        if target.language == "wgsl":
            wanted.update(program.module.by_name[name] for name in program.info.bindings)
        for declaration in program.module.declarations:
            if isinstance(declaration, tree.Var) and declaration in wanted:
                self._variable(declaration)

    def copy_of(self, function: tree.Function, routes: tuple[Route, ...]) -> str:
        """The name of `function` for pointers that take these routes. The first copy has the user's name."""
        if (function, routes) not in self._copies:
            if len(self._copies) - len(self._copied) >= MAX_COPIES:
                message = (
                    f"pointer arguments call for more than the limit of {MAX_COPIES} copies of functions."
                )
                raise self.unit.program.source.error(function.name_start, message)
            name = (
                self.unit.fresh(function.name) if function in self._copied else self.unit.name(function.name)
            )
            self._copies[function, routes] = name
            self._copied.add(function)
            self._waiting.append((function, routes, name))
        return self._copies[function, routes]

    def finish(self, substitutes: Substitutes | None = None) -> Source:
        unit, program = self.unit, self.unit.program
        body = Statements(self, program.entry.start, substitutes or {})
        self.inputs.bind(body)
        body.sequence(program.entry.body.statements)
        while self._waiting:
            self._function(*self._waiting.popleft(), substitutes or {})
        for line in self.inputs.opening():
            unit.declare(line)
        unit.lines += body.lines
        unit.declare("}")

        builder = SourceBuilder()
        for text, origin in (*(Line(each, 0) for each in self._directives()), *unit.lines):
            builder.add(text + "\n", program.source, origin)
        return builder.build(program.source, program.source.files)

    def _directives(self) -> list[str]:
        """naga checks all of a module against the device, and refuses directives whose features it has."""
        program = self.unit.program
        if self.unit.target.language != "wgsl":
            return ["enable f16;"] if "f16" in program.info.features else []
        directives = (each for each in program.module.directives if each.keyword != "diagnostic")
        return [f"{each.keyword} {', '.join(each.names)};" for each in directives]

    def _variable(self, declaration: tree.Var) -> None:
        unit, semantics, space = self.unit, self.unit.program.semantics, declaration.space
        type_ = semantics.declared_type(declaration)
        variable = passes.variable_for(unit, unit.name(declaration.name), type_, space)
        self.variables[declaration] = variable
        head = "var" if space == "handle" else f"var<{space}>"
        if space == "storage":
            head = f"var<storage, {semantics.access(declaration)}>"
        binding = unit.program.info.bindings.get(declaration.name)
        if binding is not None and binding.group is not None:
            coherence = (f"@{name} " for name in ("coherent", "volatile") if declaration.attribute(name))
            head = f"@group({binding.group}) @binding({binding.binding}) {''.join(coherence)}{head}"
        initial = ""
        if declaration.initializer is not None:
            constant = semantics.operands[declaration.initializer]
            assert isinstance(constant, Constant)
            value = unit.literal(type_, semantics.required(constant))
            if is_finite(value.known):
                initial = f" = {value}"
            else:
                unit.prologue.append(variable.store(variable.whole, value))
        unit.declare(
            f"{head} {variable.name}: {unit.spell(variable.stored_type)}{initial};", declaration.start
        )

    def _function(
        self, function: tree.Function, routes: tuple[Route, ...], name: str, substitutes: Substitutes
    ) -> None:
        unit, body = self.unit, Statements(self, function.start, substitutes)
        parameters = self._parameters(body, function, routes)
        result = body.semantics.resolved_type(function)
        # naga wants a last `return` even where control cannot get there, as after an endless `loop`.
        if not body.sequence(function.body.statements) and result is not NOTHING:
            body.emit(f"return {unit.zero(result)};")
        returns = "" if result is NOTHING else f" -> {unit.spell(result)}"
        unit.declare(f"fn {name}({', '.join(parameters)}){returns} {{", function.start)
        unit.lines += body.lines
        unit.declare("}", function.start)

    def _parameters(self, body: Statements, function: tree.Function, routes: tuple[Route, ...]) -> list[str]:
        unit, spelled = self.unit, []
        roots: list[Variable] = []
        for parameter in function.parameters:
            type_, name = body.semantics.resolved_type(parameter), body.claim(parameter.name)
            if not isinstance(type_, Pointer):
                spelled.append(f"{name}: {unit.spell(type_)}")
                body.values[parameter] = Code(type_, name, NAME)
                continue
            root, route = routes[len(roots)]
            if isinstance(root, int):
                root = roots[root]
            elif not isinstance(root, Variable):
                spelled.append(f"{name}: ptr<function, {unit.spell(root)}>")
                root = Variable(f"(*{name})", root, "function")
            roots.append(root)
            steps = [s if isinstance(s, str) else Code(s, body.claim(f"{name}_index"), NAME) for s in route]
            spelled += [f"{step}: {step.type}" for step in steps if isinstance(step, Code)]
            body.values[parameter] = pointer_to(Path(root, tuple(steps), type_.target), type_)
        return spelled
