"""Seeded random WGSL programs whose every result the specification fixes to the bit.

Floats hold small integers, so no rounding can differ. Loops are counted, indices are reduced, and invocations
share no outputs. A program with a constant that WGSL forbids, such as a zero divisor, is drawn again.
"""

import functools
import itertools
import random
import re

import numpy as np

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.reflect.program import analyze

INVOCATIONS = 48
WORKGROUP_SIZE = 16
INPUTS = 8
OUTPUTS = 16
# lavapipe inlines and unrolls everything, and takes minutes over some longer programs.
MAX_CHARACTERS = 8500
FORBIDDEN_CONSTANT = re.compile("constant zero|shifts by|does not fit|low limit|reach past|overflows")
EDGES = [0, 1, 2, 31, 32, 33, 0xFF, 0x7FFFFFFF, 0x80000000, 0x80000001, 0xFFFFFFFE, 0xFFFFFFFF]

HEAD = f"""
struct Pair {{ a: i32, v: vec3u }}
struct Record {{ flag: bool, pairs: array<Pair, 2>, m: mat2x3f, w: vec2i }}
struct Turn {{ m: mat2x2f, @size(12) n: u32, a: i32 }}
struct View {{ a: i32, turn: mat2x2f, @align(32) pair: Pair, turns: array<Turn, 2>, m: mat2x3f, w: vec2i }}
struct Counters {{ n: atomic<u32>, a: atomic<i32> }}
@group(0) @binding(0) var<storage, read> inputs: array<u32>;
@group(0) @binding(1) var<storage, read_write> outputs: array<array<u32, {OUTPUTS}>>;
@group(0) @binding(2) var<storage, read_write> pairs: array<Pair>;
@group(0) @binding(3) var<uniform> view: View;
@group(0) @binding(4) var<storage, read_write> counters: array<Counters>;
@group(0) @binding(5) var<storage, read_write> turns: array<Turn>;
var<workgroup> tile: array<Record, {WORKGROUP_SIZE}>;
var<private> me: u32;
var<private> spare = array(Pair(-3, vec3(1, 2, 3)), Pair());
var<private> trace: u32 = 7;
var<private> kept: Record;
fn note(value: u32) -> u32 {{ trace = trace * 31u + value; return trace; }}
fn bump(counter: ptr<function, u32>) -> u32 {{ *counter += 3u; return *counter; }}
fn small(value: i32) -> f32 {{ return f32(value % 16); }}
"""

# For each type, the ways to make one. <T> is an expression of type T, and {} is the type being made.
INTEGER_FORMS = [
    *(f"(<{{}}> {operator} <{{}}>)" for operator in "+-*/%&|^"),
    "(~<{}>)", "abs(<{}>)", "min(<{}>, <{}>)", "max(<{}>, <{}>)", "select(<{}>, <{}>, <bool>)",
    "countOneBits(<{}>)", "countLeadingZeros(<{}>)", "countTrailingZeros(<{}>)", "reverseBits(<{}>)",
    "firstLeadingBit(<{}>)", "firstTrailingBit(<{}>)", "clamp(<{}>, <{}>, <{}>)",
    "extractBits(<{}>, <u32> % 40u, <u32> % 40u)", "insertBits(<{}>, <{}>, <u32> % 40u, <u32> % 40u)",
    "(<{}> + 3)", "(<{}> * 5)", "(<{}> / 7)", "(<{}> % 9)",
]  # fmt: skip
FORMS = {
    "u32": [
        *INTEGER_FORMS, "(<u32> << <u32>)", "(<u32> >> <u32>)", "u32(<i32>)", "u32(<bool>)", "u32(<f32>)",
        "bitcast< u32 >(<i32>)", "dot(<vec3u>, <vec3u>)", "<vec3u>.z", "<vec3u>[<u32> % 3u]", "note(<u32>)",
        "pack4xU8(vec4u(<vec3u>, <u32>))", "unpack4xU8(<u32>).y", "<table>[<u32> % 4u]", "trace",
        "bump(<local>)", "<Turn>.n", "dot4U8Packed(<u32>, <u32>)", "pack4xI8Clamp(vec4(<vec2i>, <vec2i>))",
        "pack2x16float(vec2f(<vec3u>.xy % 64u))", "pack4x8snorm(sign(vec4f(<f32>, -1, <f32>, <f32>)))",
        "pack2x16unorm(saturate(floor(vec2(<f32>, <f32>))))", "array(1u, 20u, 300u)[<u32> % 3u]",
        *(f"atomic{name}(&counters[me].n, <u32>)" for name in ("Add", "Sub", "Max", "Xor", "Exchange")),
    ],
    "i32": [
        *INTEGER_FORMS, "(<i32> << <u32>)", "(<i32> >> <u32>)", "(-<i32>)", "i32(<u32>)", "i32(<f32>)",
        "sign(<i32>)", "dot(<vec2i>, <vec2i>)", "<vec2i>.y", "<Pair>.a", "unpack4xI8(<u32>).w",
        "dot4I8Packed(<u32>, <u32>)", "frexp(abs(<f32>) + 1).exp", "atomicLoad(&counters[me].a)",
        *(f"atomic{name}(&counters[me].a, -<i32>)" for name in ("Sub", "Min", "Or")),
    ],
    "f32": [
        "small(<i32>)", "small(i32(<f32> * <f32> - <f32>))",
        "(-<f32>)", "abs(<f32>)", "min(<f32>, <f32>)", "floor(<f32> * 0.25)", "round(<f32> * 0.5)",
        "small(i32(dot(<mat2x3f> * vec2f(<f32>, 2), vec3f(<f32>))))", "<mat2x3f>[<u32> % 2u].y",
        "small(i32((vec3f(<f32>, 1, <f32>) * <mat2x3f>).y))",
        "small(i32((transpose(<mat2x3f>) * <mat2x3f>)[1][0]))", "f32(<bool>)",
        "unpack2x16float((<u32> & 0x03000300u) | 0x44004400u).y", "modf(<f32> * 0.5).whole",
        "small(i32((<mat2x2f> * <mat2x2f> - <mat2x2f>)[1].x))", "<mat2x2f>[<u32> % 2u][<u32> % 2u]",
        "vec4f(vec3f(), <f32>)[<u32> % 4u]", "vec4(vec2(<f32>), vec2()).y",
    ],
    "bool": [
        *(f"(<{type_}> {operator} <{type_}>)" for type_ in ("u32", "i32", "f32") for operator in ("<", ">=")),
        "(<u32> % 3u == 1u)", "((<i32> & 1) != 0)", "(<bool> && <bool>)", "(<bool> || <bool>)",
        "(<bool> & <bool>)", "(<bool> | <bool>)", "(<bool> != <bool>)", "(!<bool>)", "bool(<u32> & 2u)",
        "any(<vec3u> > <vec3u>)", "all(<vec2i> <= <vec2i>)", "(note(<u32>) % 2u == 0u)",
    ],
    "vec3u": [
        *INTEGER_FORMS, "vec3u(<u32>)", "vec3(<u32>, 4, <u32>)", "vec3u(vec2u(<vec2i>), <u32>)",
        "<vec3u>.zxx", "(<vec3u> << <vec3u>)", "(<u32> - <vec3u>)", "(<vec3u> / <u32>)", "<Pair>.v",
        "select(<vec3u>, <vec3u>, <vec3u> > <vec3u>)", "vec3u(vec2u(), <u32>)", "vec4(<u32>, <vec3u>).wxy",
        "select(vec3(vec2(<u32>), 2), <vec3u>, vec3(vec2(<bool>), true))",
    ],
    "vec2i": [
        *INTEGER_FORMS, "vec2(<i32>, <i32>)", "vec2i(<vec3u>.yz)", "(<vec2i> % <i32>)", "(-<vec2i>)",
        "vec4i(vec2i(), <vec2i>).yz", "(<vec2i> >> <vec3u>.zx)", "bitcast< vec2i >(<vec3u>.xz)",
    ],
    "mat2x2f": ["mat2x2(<f32>, 2, <f32>, -1)", "transpose(<mat2x2f>)", "mat2x2f(vec2f(), vec2(<f32>))"],
    "Turn": ["Turn(<mat2x2f>, <u32>, <i32>)"],
    "mat2x3f": ["mat2x3f(<f32>, 1, <f32>, <f32>, -2, 3)", "mat2x3(vec3f(<f32>), vec3f(0, <f32>, 1))"],
    "Pair": ["Pair(<i32>, <vec3u>)"],
    "table": ["array(<u32>, 5, <u32>, <u32>)"],
    "Record": ["Record(<bool>, array(<Pair>, <Pair>), <mat2x3f>, <vec2i>)"],
}  # fmt: skip
HOLE = re.compile(f"<({'|'.join(FORMS)})>")
# The parts of each type that can be read and assigned.
PARTS = {
    "vec3u": [(".y", "u32"), ("[<u32> % 3u]", "u32")],
    "vec2i": [(".x", "i32")],
    "mat2x3f": [("[<u32> % 2u][<u32> % 3u]", "f32")],
    "mat2x2f": [("[<u32> % 2u].y", "f32")],
    "Pair": [(".a", "i32"), (".v", "vec3u")],
    "Turn": [(".m", "mat2x2f"), (".n", "u32"), (".a", "i32")],
    "View": [
        (".turn", "mat2x2f"), (".pair", "Pair"), (".turns[<u32> % 2u]", "Turn"), (".m", "mat2x3f"),
        (".w", "vec2i"),
    ],
    "table": [("[<u32> % 4u]", "u32"), ("[2]", "u32")],
    "Record": [(".flag", "bool"), (".pairs[<u32> % 2u]", "Pair"), (".m", "mat2x3f"), (".w", "vec2i")],
}  # fmt: skip
# Parts that have no address.
COMPONENTS = {"vec3u", "vec2i", "mat2x3f", "mat2x2f"}
SWIZZLES = {"vec3u": [(".zx", "<vec3u>.xy"), (".yzx", "<vec3u>")], "vec2i": [(".yx", "<vec2i>")]}
DIGESTS = {
    "mat2x2f": "u32(i32(dot({0} * vec2f(1, 31), vec2f(1, 3))))",
    "Turn": "({0}.n + u32({0}.a + i32({0}.m[1].x)))",
    "View": "u32({0}.a)",
    "u32": "{0}",
    "i32": "u32({0})",
    "f32": "u32(i32({0}))",
    "bool": "u32({0})",
    "vec3u": "dot({0}, vec3u(3, 5, 7))",
    "vec2i": "u32(dot({0}, vec2i(3, 5)))",
    "mat2x3f": "u32(i32(dot({0} * vec2f(1, 31), vec3f(1, 3, 9))))",
    "Pair": "(u32({0}.a) ^ dot({0}.v, vec3u(3, 5, 7)))",
    "table": "({0}[0] + {0}[1] * 3u + {0}[2] * 5u + {0}[3] * 7u)",
    "Record": "(u32({0}.pairs[0].a + {0}.w.x + i32({0}.m[1].z)) + {0}.pairs[1].v.y + u32({0}.flag))",
}
SEEDS = {
    "u32": "INPUT",
    "i32": "i32(INPUT)",
    "f32": "small(i32(INPUT))",
    "bool": "(INPUT % 2u == 0u)",
    "vec3u": "vec3u(INPUT, INPUT, INPUT)",
    "vec2i": "vec2i(i32(INPUT), i32(INPUT))",
}
LITERALS = {
    "u32": ["1u", "2u", "7u", "0xffffffffu", "u32(5)"],
    "i32": ["1i", "(-2i)", "9i", "i32(-2147483647)"],
    "f32": ["2f", "(-3f)", "f32()"],
    "bool": ["true", "false", "bool()"],
    "vec3u": ["vec3u(1, 2, 3)", "vec3(vec2(5u), 1)", "vec3u(vec2u(), 9)"],
    "vec2i": ["vec2i(-4, 3)", "vec2(6i)"],
}
# What only `body` sees, and hands to the other functions by pointer, so that nothing is aliased.
POINTED_AT = [
    ("pairs[me]", "Pair", "storage"),
    ("turns[me]", "Turn", "storage"),
    (f"tile[me % {WORKGROUP_SIZE}u]", "Record", "workgroup"),
    ("spare[me % 2u]", "Pair", "private"),
]
SEEN_BY_ALL = [("kept", "Record", "own"), ("trace", "u32", "own"), ("view", "View", "uniform")]
WRITABLE = ("function", "private", "workgroup", "storage", "own")


def spelled(type_):
    return "array<u32, 4>" if type_ == "table" else type_


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = 0
        self.functions = []  # (name, parameter type, pointer's space, pointee type, result type)
        # (expression, type, address space). A value's space is None, and "own" memory is never pointed at.
        self.scope = []
        self.constants = []

    def program(self):
        text = HEAD + "".join(self.constant() for _ in range(4))
        text += "".join(self.function() for _ in range(2))
        self.scope = [*self.constants, *SEEN_BY_ALL, *POINTED_AT]
        declarations = "".join(self.declaration(type_, "var") for type_ in self.random.sample(list(FORMS), 4))
        body = self.statements(6, 2, None, None)
        variables = self.scope[len(self.constants) :]
        digests = "".join(f"_ = note({DIGESTS[type_].format(name)});\n" for name, type_, _ in variables)
        return (
            f"{text}fn body() {{\n{declarations}{body}{digests}}}\n"
            f"@compute @workgroup_size({WORKGROUP_SIZE})\n"
            "fn main(@builtin(global_invocation_id) id: vec3u) {\n"
            "me = id.x; body(); outputs[me][0] = trace; }\n"
        )

    def name(self):
        self.names += 1
        return f"n{self.names}"

    def constant(self):
        name, type_ = self.name(), self.random.choice(list(FORMS))
        overridable = type_ in ("u32", "i32", "f32", "bool") and self.random.random() < 0.5
        self.constants.append((name, type_, None))
        return f"{'override' if overridable else 'const'} {name} = {self.literal(type_)};\n"

    def literal(self, type_):
        if type_ in LITERALS:
            return self.random.choice(LITERALS[type_])
        if self.random.random() < 0.25:
            return f"{spelled(type_)}()"
        return HOLE.sub(lambda hole: self.literal(hole[1]), FORMS[type_][0])

    def function(self):
        name, (parameter, pointee, result) = self.name(), self.random.choices(list(FORMS), k=3)
        space, self.scope = "function", [*SEEN_BY_ALL, *POINTED_AT]
        if self.random.random() < 0.6:
            _, pointee, space = self.random.choice([each for each in self.addressable() if each[1] != "View"])
        self.scope = [
            *self.constants,
            *SEEN_BY_ALL,
            ("value", parameter, None),
            ("(*pointer)", pointee, space),
        ]
        body = f"{self.statements(2, 2, result, None)}return {self.expression(result, 2)};"
        self.functions.append((name, parameter, space, pointee, result))
        pointer = f"ptr<{space}, {spelled(pointee)}{', read_write' * (space == 'storage')}>"
        parameters = f"value: {spelled(parameter)}, pointer: {pointer}"
        return f"fn {name}({parameters}) -> {spelled(result)} {{\n{body}\n}}\n"

    def fill(self, form, depth):
        """Replace each <T> with an expression, and <local> with a pointer to a u32 of this function."""
        if "<local>" in form:
            found = [name for name, *kind in self.addressable() if kind == ["u32", "function"]]
            form = form.replace("<local>", f"&{self.random.choice(found)}") if found else "note(<u32>)"
        return HOLE.sub(lambda hole: self.expression(hole[1], depth), form)

    def places(self, without_parts_of=()):
        found = list(self.scope)
        for name, type_, space in found:  # The list grows, which takes in parts of parts.
            if type_ not in without_parts_of:
                found += [(name + path, part, space) for path, part in PARTS.get(type_, [])]
        return found

    def addressable(self):
        return [each for each in self.places(COMPONENTS) if each[2] not in (None, "own")]

    def expression(self, type_, depth):
        if depth > 0 and self.random.random() < 0.8:
            return self.fill(self.random.choice(FORMS[type_]).replace("{}", type_), depth - 1)
        if self.random.random() < 0.12:
            return self.literal(type_)
        places = [name for name, each, _ in self.places() if each == type_]
        if places and depth >= 0 and self.random.random() < 0.75:
            return self.fill(self.random.choice(places), self.random.choice([-1, -1, -1, 1]) if depth else -1)
        if type_ not in SEEDS:
            return self.fill(FORMS[type_][0], -1)
        first, *rest = SEEDS[type_].split("INPUT")
        return first + "".join(
            f"inputs[me * {INPUTS}u + {self.random.randrange(INPUTS)}u]{end}" for end in rest
        )

    def declaration(self, type_, keyword):
        name, kind = self.name(), self.random.random()
        if kind < 0.2:
            text = f": {spelled(type_)}" if keyword == "var" else f" = {self.literal(type_)}"
        else:
            text = f" = {self.expression(type_, 2)}"
        self.scope.append((name, type_, "function" if keyword == "var" else None))
        return f"{keyword} {name}{text};\n"

    def pointer(self):
        name, (place, type_, space) = self.name(), self.random.choice(self.addressable())
        text = f"let {name} = &{self.fill(place, 1)};\n"
        self.scope.append((f"(*{name})", type_, space))
        return text

    def statements(self, count, depth, result, inside):
        return "".join(self.statement(depth, result, inside) for _ in range(count))

    def block(self, depth, result, inside):
        size = len(self.scope)
        text = self.statements(self.random.randint(1, 3), depth - 1, result, inside)
        del self.scope[size:]
        return text

    def statement(self, depth, result, inside):
        """`inside` is "loop" or "switch" where `break` is allowed."""
        kinds = [
            "declare",
            "point",
            "assign",
            "assign",
            "update",
            "update",
            "output",
            "call",
            "call",
            "leave",
        ]
        kind = self.random.choice(kinds + ["if", "if", "switch", "for", "while", "loop"] * (depth > 0))
        if kind == "declare":
            return self.declaration(self.random.choice(list(FORMS)), self.random.choice(["var", "let"]))
        if kind == "point":
            return self.pointer()
        if kind in ("assign", "update"):
            return self.assignment(kind == "update") + ";\n"
        if kind == "call" and self.functions and (call := self.call()):
            return call
        if kind == "leave":
            exits = [f"return {self.expression(result, 1) if result else ''}"]
            exits += ["break"] * 2 * bool(inside) + ["continue"] * 2 * (inside == "loop")
            return self.fill(f"if (<u32> + me) % 4u == 1u {{ {self.random.choice(exits)}; }}\n", 1)
        if kind in ("if", "switch"):
            return self.branch(kind, depth, result, inside)
        if kind in ("for", "while", "loop"):
            return self.loop(kind, depth, result)
        return self.fill(f"outputs[me][{self.random.randrange(1, OUTPUTS)}] += <u32>;\n", 3)

    def assignment(self, compound):
        kinds = ("u32", "i32", "vec3u", "vec2i") if compound else FORMS
        places = [each for each in self.places() if each[1] in kinds and each[2] in WRITABLE]
        place, type_, _ = self.random.choice(places)
        operator = self.random.choice("+-*/%&|^") if compound else ""
        if compound and type_ not in SWIZZLES and self.random.random() < 0.2:
            return self.fill(place + self.random.choice(["++", "--"]), 1)
        swizzle, value = "", f"<{type_}>"
        if type_ in SWIZZLES and self.random.random() < 0.3:
            swizzle, value = self.random.choice(SWIZZLES[type_])
        return f"{self.fill(place, 1)}{swizzle} {operator}= {self.fill(value, 2)}"

    def call(self):
        """Empty if there is nothing in scope for the function's pointer."""
        function, parameter, space, pointee, result = self.random.choice(self.functions)
        declaration = ""
        if space == "function" and self.random.random() < 0.5:
            holders = [whole for whole, parts in PARTS.items() if pointee in dict(parts).values()]
            usable = [whole for whole in holders if whole in FORMS and whole not in COMPONENTS]
            declaration = self.declaration(self.random.choice([pointee, *usable]), "var")
        found = [name for name, *kind in self.addressable() if kind == [pointee, space]]
        if not found:
            return declaration
        name, arguments = self.name(), self.fill(f"<{parameter}>, &{self.random.choice(found)}", 1)
        self.scope.append((name, result, None))
        return f"{declaration}let {name} = {function}({arguments});\n"

    def branch(self, kind, depth, result, inside):
        if kind == "switch":
            labels = ["case 0", "case 1, 3", self.random.choice(["default", "case 4, default"])]
            self.random.shuffle(labels)
            cases = "".join(
                f"{label} {{\n{self.block(depth, result, inside or kind)}}}\n" for label in labels
            )
            return f"switch {self.expression('u32', 2)} % 6u {{\n{cases}}}\n"
        clauses = [
            f"if {self.expression('bool', 2)} {{\n{self.block(depth, result, inside)}}}"
            for _ in range(self.random.randint(1, 2))
        ]
        if self.random.random() < 0.5:
            clauses.append(f"{{\n{self.block(depth, result, inside)}}}")
        return " else ".join(clauses) + "\n"

    def loop(self, kind, depth, result):
        counter, limit = self.name(), self.random.choice(["3u", self.fill("<u32> % 5u", 1)])
        self.scope.append((counter, "u32", None))
        body, update = self.block(depth, result, "loop"), self.assignment(compound=True)
        self.scope.pop()
        # A compiler may reuse what the last pass computed, though invocations left at different passes.
        return f"{self.looped(kind, counter, limit, body, update)}_ = note({limit});\n"

    def looped(self, kind, counter, limit, body, update):
        start = f"var {counter} = 0u;"
        if kind == "for":
            if self.random.random() < 0.3:
                return f"for ({start} {counter} < {limit}; {update}) {{\n{counter}++;\n{body}}}\n"
            return f"for ({start} {counter} < {limit}; {counter}++) {{\n{body}}}\n"
        if kind == "while":
            return f"{start} while {counter} < {limit} {{\n{counter}++;\n{body}}}\n"
        # `continuing` sees a `let` from before the body, and hides it.
        kept = f"let before = {self.expression('u32', 1)};\n"
        ending = f"{update}; let before = note(before); {counter}++; break if {counter} > {limit};"
        return f"{start} loop {{\n{kept}{body}continuing {{ {ending} }}\n}}\n"


@functools.cache
def random_program(seed):
    programs = (Generator(f"{seed} {attempt}").program() for attempt in itertools.count())
    return next(
        program for program in programs if len(program) <= MAX_CHARACTERS and has_valid_constants(program)
    )


def has_valid_constants(program):
    try:
        analyze(preprocess(program)).check()
    except CompileError as error:
        if not FORBIDDEN_CONSTANT.search(str(error).partition("\n")[0]):
            raise
        return False
    return True


def random_arguments(seed):
    rng = np.random.default_rng(seed)
    size = INVOCATIONS * INPUTS
    pools = [rng.choice(EDGES, size), rng.integers(0, 40, size), rng.integers(0, 2**32, size)]

    def small(*shape):
        return rng.integers(-9, 10, shape)

    turns = [{"m": small(2, 2), "n": n, "a": -n} for n in (5, 70)]
    pair = {"a": -7, "v": rng.integers(0, 2**32, 3)}
    return {
        "inputs": np.choose(rng.integers(0, len(pools), size), pools).astype(np.uint32),
        "outputs": np.zeros((INVOCATIONS, OUTPUTS), np.uint32),
        "pairs": np.zeros(INVOCATIONS, [("a", "i4"), ("v", "u4", 3)]),
        "view": {"a": 3, "turn": small(2, 2), "pair": pair, "turns": turns, "m": small(2, 3), "w": small(2)},
        "counters": np.zeros(INVOCATIONS, [("n", "u4"), ("a", "i4")]),
        "turns": np.zeros(INVOCATIONS, [("m", "f4", (2, 2)), ("n", "u4"), ("a", "i4")]),
    }
