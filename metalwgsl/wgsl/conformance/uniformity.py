"""The specification's uniformity analysis: must every invocation reach each barrier and subgroup call?

Each function becomes a graph in which a vertex is uniform if all that it points to are. A vertex that
points nowhere is a source: the function's start, a parameter, or a value that may differ between invocations.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from metalwgsl.wgsl.conformance.diagnostics import Filters
from metalwgsl.wgsl.reflect.entry_point import builtin_of, input_struct
from metalwgsl.wgsl.semantics import Lapse, Semantics
from metalwgsl.wgsl.semantics.intrinsics import ATOMICS, CROSS_INVOCATION, DERIVATIVES
from metalwgsl.wgsl.semantics.statements import Exit
from metalwgsl.wgsl.semantics.textures import FRAGMENT_ONLY
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.attributes import STAGES
from metalwgsl.wgsl.types import Pointer, TextureType, Vector

_SYNCHRONIZING = ("workgroupBarrier", "storageBarrier", "textureBarrier", "workgroupUniformLoad")
_DERIVING = (*DERIVATIVES, *FRAGMENT_ONLY)
_SUBGROUP_CALLS = frozenset(CROSS_INVOCATION).difference(DERIVATIVES)
_UNIFORM_INPUTS = ("workgroup_id", "workgroup_index", "num_workgroups", "subgroup_size", "num_subgroups")
_REDUCTIONS = "Add All And Any Ballot Broadcast BroadcastFirst Max Min Mul Or Xor".split()  # noqa: SIM905
_UNIFORM_ARGUMENT = {
    "workgroupUniformLoad": 0,
    **dict.fromkeys(("subgroupShuffleUp", "subgroupShuffleDown", "subgroupShuffleXor"), 1),
}


class UniformityScope(NamedTuple):
    """The invocations that must agree."""

    name: str
    collective: frozenset[str]  # the built-in functions that they must all call together
    uniform_inputs: tuple[str, ...]
    varying_results: frozenset[str]


_VARYING = _SUBGROUP_CALLS.union(ATOMICS, _DERIVING)
SCOPES = (
    UniformityScope("workgroup", frozenset({*_SYNCHRONIZING, *_DERIVING}), _UNIFORM_INPUTS, _VARYING),
    UniformityScope(
        "subgroup",
        _SUBGROUP_CALLS,
        (*_UNIFORM_INPUTS, "subgroup_id"),
        _VARYING.difference(f"subgroup{name}" for name in _REDUCTIONS),
    ),
)


class Vertex:
    __slots__ = ("cause", "edges")

    def __init__(self, *edges: Vertex, cause: tree.Name | None = None) -> None:
        self.edges = list(edges)
        self.cause = cause  # of a source that may differ between invocations


class Referent(NamedTuple):
    """What a reference or a pointer leads to."""

    root: tree.Name
    address: Vertex
    whole: bool
    pointer: bool


class Demand(NamedTuple):
    """`vertex` must be uniform because of `call`, which is or leads to a call of `built_in`."""

    vertex: Vertex
    call: tree.Call
    built_in: str


# The present value of each function-scope variable, and of what each pointer parameter to one points to.
Variables = dict[tree.Declaration, Vertex]


@dataclass
class Summary:
    """What a caller must know about a function, in terms of the function's sources."""

    start: Vertex = field(default_factory=Vertex)
    parameters: dict[tree.Declaration, Vertex] = field(default_factory=dict)
    contents: Variables = field(default_factory=dict)  # on entry, behind each pointer to function memory
    demands: dict[Vertex, str] = field(default_factory=dict)
    result: Vertex = field(default_factory=Vertex)
    final_contents: Variables = field(default_factory=dict)


def uniformity_lapses(
    semantics: Semantics, functions: Sequence[tree.Function], called: set[str], filters: Filters
) -> Iterator[Lapse]:
    """`functions` come after those that they call. `called` names the built-ins that any of them calls."""
    for scope in SCOPES:
        summaries: dict[tree.Function, Summary] = {}
        for function in functions if scope.collective & called else ():
            analysis = _Analysis(semantics, scope, filters, summaries, function)
            summaries[function] = analysis.summary
            yield from analysis.lapses()


def _sources(vertex: Vertex, seen: set[Vertex]) -> Iterator[Vertex]:
    stack = [vertex]
    while stack:
        if (current := stack.pop()) not in seen:
            seen.add(current)
            stack += current.edges
            if not current.edges:
                yield current


def _joined(states: Iterable[Variables]) -> Variables:
    joined: Variables = {}
    for state in states:
        for variable, vertex in state.items():
            other = joined.get(variable, vertex)
            joined[variable] = vertex if other is vertex else Vertex(other, vertex)
    return joined


class _Analysis:
    def __init__(
        self,
        semantics: Semantics,
        scope: UniformityScope,
        filters: Filters,
        summaries: dict[tree.Function, Summary],
        function: tree.Function,
    ) -> None:
        self._semantics, self._scope, self._filters, self._summaries = semantics, scope, filters, summaries
        self._is_entry = any(map(function.attribute, STAGES))
        self.summary = summary = Summary()
        for parameter in function.parameters:
            summary.parameters[parameter] = Vertex()
            type_ = semantics.declared_type(parameter)
            if isinstance(type_, Pointer) and type_.space == "function":
                summary.contents[parameter], summary.final_contents[parameter] = Vertex(), Vertex()
        self._variables: Variables = dict(summary.contents)
        self._lets: dict[tree.Declaration, Vertex | Referent] = {}
        self._demands: list[Demand] = []
        self._breaks: list[Variables] = []
        self._continues: list[Variables] = []
        if Exit.NEXT in self._statement(summary.start, function.body)[1]:
            self._leave()
        for vertex in (summary.result, *summary.final_contents.values()):
            vertex.edges = list(_sources(vertex, set())) if vertex.edges else [summary.start]

    def lapses(self) -> Iterator[Lapse]:
        """Reports the demands that fail here, and leaves the others in the summary for the callers."""
        seen: set[Vertex] = set()
        for vertex, call, built_in in self._demands:
            sources = list(_sources(vertex, seen))
            causes = [source.cause for source in sources if source.cause]
            if causes:
                yield Lapse(call.start, self._message(call, built_in, max(causes, key=lambda c: c.start)))
            else:
                self.summary.demands |= dict.fromkeys(sources, built_in)

    def _message(self, call: tree.Call, built_in: str, cause: tree.Name) -> str:
        name, scope = call.callee.name, self._scope.name
        subject = f"`{name}`" if name == built_in else f"`{name}`, which calls `{built_in}`,"
        if built_in in _SYNCHRONIZING:
            way_out = (
                "Move it out of the condition, and put an `if` around the work in place of an early `return`"
            )
            if isinstance(cause.declaration, tree.Var) and cause.declaration.space == "workgroup":
                way_out = "Read the variable with workgroupUniformLoad"
        else:
            way_out = f"Move it out of the condition, or add `diagnostic(off, {_rule(built_in)});`"
        line = self._semantics.source.locate(cause.start).line
        return (
            f"{subject} must be called alike by every invocation of a {scope}, but this call depends on "
            f"`{cause.name}` in line {line}, which may differ between them. {way_out}."
        )

    # Statements. Each takes the vertex of the control flow before it, and gives the one after it.

    def _statement(self, flow: Vertex, statement: tree.Statement) -> tuple[Vertex, Exit]:
        match statement:
            case tree.Compound():
                exits = Exit.NEXT
                for inner in statement.statements:
                    if Exit.NEXT in exits:
                        flow, own = self._statement(flow, inner)
                        exits = (exits & ~Exit.NEXT) | own
                return flow, exits
            case tree.If():
                return self._if(flow, statement)
            case tree.Switch():
                return self._switch(flow, statement)
            case tree.Loop() | tree.For() | tree.While():
                return self._loop(flow, statement)
            case tree.Return():
                if statement.value is not None:
                    self.summary.result.edges.append(self._value(flow, statement.value))
                self._leave()
                return flow, Exit.RETURN
            case tree.Break():
                self._breaks.append(self._variables)
                return flow, Exit.BREAK
            case tree.Continue():
                self._continues.append(self._variables)
                return flow, Exit.CONTINUE
            case tree.Let():
                value = self._evaluate(flow, statement.initializer)
                pointer = isinstance(value, Referent) and value.pointer
                self._lets[statement] = value if pointer else self._loaded(flow, value)
            case tree.Var():
                first = statement.initializer
                self._variables[statement] = flow if first is None else self._value(flow, first)
            case tree.Assign() | tree.Increment():
                self._assign(flow, statement)
            case tree.CallStatement():
                self._call(flow, statement.call)
        return flow, Exit.NEXT

    def _leave(self) -> None:
        for parameter, final in self.summary.final_contents.items():
            final.edges.append(self._variables[parameter])

    def _assign(self, flow: Vertex, statement: tree.Assign | tree.Increment) -> None:
        target = None if statement.target is None else self._evaluate(flow, statement.target)
        # `+=` reads the old value before the right side can change it.
        old = self._loaded(flow, target) if target and statement.operator else flow
        value = self._value(flow, statement.value) if isinstance(statement, tree.Assign) else flow
        if isinstance(target, Referent) and (variable := target.root.declaration) in self._variables:
            kept = () if target.whole else (self._variables[variable],)
            self._variables[variable] = Vertex(old, value, target.address, *kept)

    def _branch(self, flow: Vertex, body: tree.Compound | None, ends: list[Variables]) -> tuple[Vertex, Exit]:
        before, self._variables = self._variables, dict(self._variables)
        flow, exits = (flow, Exit.NEXT) if body is None else self._statement(flow, body)
        if Exit.NEXT in exits:
            ends.append(self._variables)
        self._variables = before
        return flow, exits

    def _if(self, flow: Vertex, statement: tree.If) -> tuple[Vertex, Exit]:
        ends: list[Variables] = []
        branches, condition = [], flow
        for clause in statement.clauses:
            condition = self._value(condition, clause.condition)
            branches.append((condition, *self._branch(condition, clause.body, ends)))
        after, exits = self._branch(condition, statement.otherwise, ends)
        # An `else if` is an `if` inside the `else`, and control comes together again after each.
        for position, (_, inner, own) in reversed(list(enumerate(branches))):
            exits |= own
            before = branches[position - 1][0] if position else flow
            after = before if exits == Exit.NEXT else Vertex(inner, after)
        self._variables = _joined(ends)
        return after, exits

    def _switch(self, flow: Vertex, statement: tree.Switch) -> tuple[Vertex, Exit]:
        selector = self._value(flow, statement.selector)
        outer, self._breaks = self._breaks, []
        after, exits = Vertex(), Exit(0)
        for case in statement.cases:
            inner, own = self._branch(selector, case.body, self._breaks)
            after.edges.append(inner)
            exits |= own
        self._variables, self._breaks = _joined(self._breaks), outer
        exits = (exits & ~Exit.BREAK) | Exit.NEXT if Exit.BREAK in exits else exits
        return flow if exits == Exit.NEXT else after, exits

    def _loop(self, flow: Vertex, loop: tree.Loop | tree.For | tree.While) -> tuple[Vertex, Exit]:
        if isinstance(loop, tree.For) and loop.initializer is not None:
            self._statement(flow, loop.initializer)
        outer, self._breaks, self._continues = (self._breaks, self._continues), [], []
        top = inner = Vertex(flow)
        at_top = {variable: Vertex(vertex) for variable, vertex in self._variables.items()}
        self._variables = dict(at_top)
        if not isinstance(loop, tree.Loop) and loop.condition is not None:
            inner = self._exit_test(top, loop.condition)
        inner, exits = self._statement(inner, loop.body)
        if exits & (Exit.NEXT | Exit.CONTINUE):
            self._variables = _joined(self._continues + [self._variables] * (Exit.NEXT in exits))
            last = loop.continuing if isinstance(loop, tree.Loop) else getattr(loop, "update", None)
            if last is not None:
                inner, _ = self._statement(inner, last)
            if isinstance(loop, tree.Loop) and loop.break_if is not None:
                inner = self._exit_test(inner, loop.break_if)
            top.edges.append(inner)
            for variable, vertex in at_top.items():
                vertex.edges.append(self._variables[variable])
        exits = (exits & Exit.RETURN) | (Exit.NEXT if self._breaks else Exit(0))
        self._variables = _joined(self._breaks)
        self._breaks, self._continues = outer
        return inner if Exit.RETURN in exits else flow, exits

    def _exit_test(self, flow: Vertex, condition: tree.Expression) -> Vertex:
        value = self._value(flow, condition)
        self._breaks.append(dict(self._variables))
        return value

    # Expressions

    def _value(self, flow: Vertex, expression: tree.Expression) -> Vertex:
        return self._loaded(flow, self._evaluate(flow, expression))

    def _loaded(self, flow: Vertex, reference: Vertex | Referent) -> Vertex:
        if not isinstance(reference, Referent):
            return reference
        return Vertex(flow, reference.address) if reference.pointer else self._contents(flow, reference)

    def _contents(self, flow: Vertex, reference: Referent) -> Vertex:
        variable = reference.root.declaration
        assert variable is not None
        if variable in self._variables:
            return Vertex(flow, reference.address, self._variables[variable])
        if isinstance(variable, tree.Var):
            access = self._semantics.access(variable)
        else:
            access = cast(Pointer, self._semantics.declared_type(variable)).access
        return Vertex(flow, reference.address) if access == "read" else Vertex(cause=reference.root)

    def _evaluate(self, flow: Vertex, expression: tree.Expression) -> Vertex | Referent:
        match expression:
            case tree.Name():
                return self._name(flow, expression)
            case tree.Binary(operator="&&" | "||"):
                left, skipped = self._value(flow, expression.left), dict(self._variables)
                right = self._value(left, expression.right)
                self._variables = _joined([skipped, self._variables])
                return right
            case tree.Binary():
                return Vertex(self._value(flow, expression.left), self._value(flow, expression.right))
            case tree.Call() if tree.is_view(expression):
                buffer, *extent = expression.arguments
                pointer = cast(Referent, self._evaluate(flow, buffer))
                return pointer._replace(
                    address=Vertex(pointer.address, *(self._value(flow, n) for n in extent))
                )
            case tree.Call():
                return self._call(flow, expression)
            case tree.Unary():
                operand = self._evaluate(flow, expression.operand)
                if isinstance(operand, Referent) and expression.operator in "&*":
                    return operand._replace(pointer=expression.operator == "&")
                return self._loaded(flow, operand)
            case tree.Access() | tree.Index():
                base = self._evaluate(flow, expression.base)
                index = self._value(flow, expression.index) if isinstance(expression, tree.Index) else flow
                if isinstance(base, Referent):
                    whole = base.whole and self._names_every_component(expression)
                    return Referent(base.root, Vertex(base.address, index), whole, pointer=False)
                return Vertex(base, index)
        return flow

    def _names_every_component(self, part: tree.Access | tree.Index) -> bool:
        type_ = self._semantics.lowered(part.base).type
        return isinstance(part, tree.Access) and isinstance(type_, Vector) and len(part.member) == type_.size

    def _name(self, flow: Vertex, name: tree.Name) -> Vertex | Referent:
        declaration = name.declaration
        if isinstance(declaration, tree.Var):
            return Referent(name, flow, whole=True, pointer=False)
        if isinstance(declaration, tree.Let):
            value = self._lets.get(declaration, flow)
            if isinstance(value, Referent):
                return value._replace(address=Vertex(flow, value.address))
            return Vertex(flow, value)
        if not isinstance(declaration, tree.Parameter):
            return flow
        if self._is_entry:
            struct = input_struct(declaration)
            inputs = map(builtin_of, struct.members if struct else [declaration])
            return flow if all(each in self._scope.uniform_inputs for each in inputs) else Vertex(cause=name)
        vertex = Vertex(flow, self.summary.parameters[declaration])
        if isinstance(self._semantics.declared_type(declaration), Pointer):
            return Referent(name, vertex, whole=True, pointer=True)
        return vertex

    def _call(self, flow: Vertex, call: tree.Call) -> Vertex:
        callee, name = call.callee.declaration, call.callee.name
        if isinstance(callee, tree.Function):
            return self._user_call(flow, call, callee)
        arguments = [self._value(flow, argument) for argument in call.arguments]
        if callee is not None:
            return Vertex(flow, *arguments)
        if name in self._scope.collective and self._filters.is_error(_rule(name), call.start):
            self._demands.append(Demand(flow, call, name))
            if name in _UNIFORM_ARGUMENT:
                self._demands.append(Demand(arguments[_UNIFORM_ARGUMENT[name]], call, name))
        texture = self._semantics.type_of(call.arguments[0]) if name == "textureLoad" else None
        changing = isinstance(texture, TextureType) and texture.access == "read_write"
        if changing or name in self._scope.varying_results:
            return Vertex(cause=call.callee)
        return flow if name in self._scope.collective else Vertex(flow, *arguments)

    def _user_call(self, flow: Vertex, call: tree.Call, function: tree.Function) -> Vertex:
        summary = self._summaries[function]
        given = {summary.start: flow}
        pointers: dict[tree.Parameter, Referent] = {}
        for parameter, argument in zip(function.parameters, call.arguments, strict=True):
            value = self._evaluate(flow, argument)
            given[summary.parameters[parameter]] = self._loaded(flow, value)
            if parameter in summary.contents and isinstance(value, Referent):
                pointers[parameter] = value
        given |= {
            summary.contents[each]: self._contents(flow, reference) for each, reference in pointers.items()
        }
        self._demands += (Demand(given[source], call, name) for source, name in summary.demands.items())

        def here(vertex: Vertex) -> Vertex:
            return Vertex(flow, *(given.get(source, source) for source in vertex.edges))

        for parameter, reference in pointers.items():
            variable = reference.root.declaration
            assert variable is not None
            kept = () if reference.whole else (self._variables[variable], reference.address)
            self._variables[variable] = Vertex(here(summary.final_contents[parameter]), *kept)
        return here(summary.result)


def _rule(built_in: str) -> str | None:
    """The name by which a `diagnostic` can turn the rule off."""
    if built_in in _SYNCHRONIZING:
        return None
    return "derivative_uniformity" if built_in in _DERIVING else "subgroup_uniformity"
