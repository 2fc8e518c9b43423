"""The syntax tree. `start:end` is a node's text in `Source.text`.

Nodes hash by identity, so facts about them live in dicts. Trees are cached and shared: never change one.
Types are expressions, as in the specification's grammar: `array<f32, 4>` is a Name with a template.
Parentheses leave no node, and are outside the span of what they hold.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")

# The linker writes `::step` where a module means the built-in, and the root declares a `step` of its own.
BUILT_IN_MARK = "::"
# The built-ins that give a pointer into a `buffer`, with what each takes after the buffer.
VIEW_CALLS = {"bufferView": ("offset",), "bufferArrayView": ("offset", "size")}


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def node(cls: type[T]) -> type[T]:
    return dataclass(slots=True, eq=False)(cls)


@node
class Node:
    start: int
    end: int


# Expressions


@node
class Literal(Node):
    value: bool | int | float  # never negative, and not yet checked against or rounded to its type
    suffix: str  # "", "i", "u", "f", "h", "li", "lu" or "lf"; with a float suffix the value is a float


@node
class Name(Node):
    name: str
    template: tuple[Expression, ...] = ()
    # What it refers to. None for a predeclared or unknown name, and for words such as a `@builtin`'s.
    declaration: Declaration | None = field(default=None, repr=False, metadata={"child": False})


@node
class Call(Node):
    callee: Name  # a function, a built-in or a type
    arguments: tuple[Expression, ...]


@node
class Unary(Node):
    operator: str  # - ! ~ * &
    operand: Expression


@node
class Binary(Node):
    operator: str
    left: Expression
    right: Expression
    operator_start: int


@node
class Index(Node):
    base: Expression
    index: Expression


@node
class Access(Node):
    """A struct member or a swizzle."""

    base: Expression
    member: str


Expression = Literal | Name | Call | Unary | Binary | Index | Access


@node
class Attribute(Node):
    name: str
    arguments: tuple[Expression, ...]
    target: int = 0  # of a `@diagnostic`: where the token after its list of attributes starts


# Declarations. The span takes in attributes and the closing `;`, except in the header of a `for`.


@node
class Declaration(Node):
    name: str
    name_start: int
    attributes: tuple[Attribute, ...]

    def attribute(self, name: str) -> Attribute | None:
        for attribute in self.attributes:
            if attribute.name == name:
                return attribute
        return None


@node
class Var(Declaration):
    space: str  # as written, "immediate" for push_constant; if unwritten, "function" or "handle" by scope
    access: str | None  # as written
    type: Name | None
    initializer: Expression | None


@node
class Let(Declaration):
    type: Name | None
    initializer: Expression


@node
class Const(Declaration):
    type: Name | None
    initializer: Expression


@node
class Override(Declaration):
    type: Name | None
    initializer: Expression | None


@node
class Alias(Declaration):
    type: Name


@node
class StructMember(Declaration):
    type: Name


@node
class Struct(Declaration):
    members: tuple[StructMember, ...]


@node
class Parameter(Declaration):
    type: Name


@node
class Function(Declaration):
    parameters: tuple[Parameter, ...]
    result_attributes: tuple[Attribute, ...]
    result: Name | None
    body: Compound


@node
class ConstAssert(Node):
    condition: Expression


# Statements. Var, Let, Const and ConstAssert are statements too. Attributes on statements are dropped.


@node
class Compound(Node):
    """Statements in braces."""

    statements: tuple[Statement, ...]


@node
class Assign(Node):
    target: Expression | None  # None for `_ = value`
    operator: str | None  # "+" for `+=`, None for `=`
    value: Expression


@node
class Increment(Node):
    target: Expression
    operator: str  # "+" or "-"


@node
class CallStatement(Node):
    call: Call


@node
class Clause(Node):
    condition: Expression
    body: Compound


@node
class If(Node):
    clauses: tuple[Clause, ...]  # the `if`, then each `else if`
    otherwise: Compound | None


@node
class Case(Node):
    selectors: tuple[Expression, ...]
    is_default: bool
    body: Compound


@node
class Switch(Node):
    selector: Expression
    cases: tuple[Case, ...]


@node
class Loop(Node):
    body: Compound  # its span takes in `continuing`, which sees its declarations
    continuing: Compound | None  # its span takes in `break_if`, which sees its declarations
    break_if: Expression | None


@node
class For(Node):
    initializer: Statement | None
    condition: Expression | None
    update: Statement | None
    body: Compound


@node
class While(Node):
    condition: Expression
    body: Compound


@node
class Return(Node):
    value: Expression | None


@node
class Break(Node):
    pass


@node
class Continue(Node):
    pass


@node
class Discard(Node):
    pass


Statement = (
    Var | Let | Const | ConstAssert | Compound | Assign | Increment | CallStatement
    | If | Switch | Loop | For | While | Return | Break | Continue | Discard
)  # fmt: skip


@node
class Directive(Node):
    keyword: str  # "enable", "requires" or "diagnostic"
    names: tuple[str, ...]


Global = Var | Const | Override | Alias | Struct | Function


@node
class Module(Node):
    directives: tuple[Directive, ...]
    declarations: tuple[Global, ...]  # in source order
    assertions: tuple[ConstAssert, ...]
    # Every `@diagnostic`. They are kept here, and not with what they stand on.
    diagnostics: tuple[Attribute, ...] = field(default=(), repr=False, metadata={"child": False})
    # Name resolution fills in the rest.
    by_name: dict[str, Global] = field(default_factory=dict, repr=False, metadata={"child": False})
    # The module-scope declarations that each declaration or assertion names directly.
    uses: dict[Node, tuple[Global, ...]] = field(default_factory=dict, repr=False, metadata={"child": False})
    # The built-ins that it reaches with `BUILT_IN_MARK`, because it declares something of the same name.
    hidden_built_ins: set[str] = field(default_factory=set, repr=False, metadata={"child": False})
    # Each declaration comes after all that it uses.
    ordered: tuple[Global, ...] = field(default=(), repr=False, metadata={"child": False})

    def declares(self, keyword: str, extension: str) -> bool:
        """Whether an `enable` or a `requires` names the extension."""
        return any(each.keyword == keyword and extension in each.names for each in self.directives)


@cache
def _child_fields(kind: Any) -> tuple[str, ...]:
    plain = ("int", "str", "bool", "str | None", "bool | int | float", "tuple[str, ...]")
    return tuple(f.name for f in fields(kind) if f.type not in plain and f.metadata.get("child", True))


def children(parent: Node) -> list[Node]:
    """The nodes directly inside `parent`, in source order."""
    found: list[Node] = []
    kind: Any = type(parent)
    for name in _child_fields(kind):
        value = getattr(parent, name)
        if type(value) is tuple:
            found += value
        elif value is not None:
            found.append(value)
    return found


def walk(root: Node) -> Iterator[Node]:
    """`root` and every node inside it, parents first, in source order. It does not recurse."""
    stack = [root]
    while stack:
        current = stack.pop()
        yield current
        if type(current) is Binary:
            stack += current.right, current.left
        elif type(current) is not Literal and (type(current) is not Name or current.template):
            stack += reversed(children(current))


def is_view(call: Call) -> bool:
    return call.callee.name in VIEW_CALLS and call.callee.declaration is None


def root_of(expression: Expression) -> Expression:
    """What a reference or a pointer leads into: `p` for `&(*p)[i].x`, or `b` for `bufferView<T>(&b, 0)`."""
    while True:
        if isinstance(expression, (Index, Access)):
            expression = expression.base
        elif isinstance(expression, Unary) and expression.operator in "*&":
            expression = expression.operand
        elif isinstance(expression, Call) and is_view(expression) and expression.arguments:
            expression = expression.arguments[0]
        else:
            return expression
