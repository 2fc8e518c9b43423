"""Seeded random WGSL programs whose every result the specification fixes to the bit.

Floats hold small integers, so no rounding can differ. Every expression has a run-time operand, so none is a
constant that could overflow. Loops are counted, indices are reduced, and invocations share no outputs.
"""

import itertools
import random

import numpy as np

INVOCATIONS = 48
WORKGROUP_SIZE = 16
INPUTS = 8
OUTPUTS = 16
# lavapipe inlines and unrolls everything, and takes minutes over some longer programs.
MAX_CHARACTERS = 6500
EDGES = [0, 1, 2, 31, 32, 33, 0xFF, 0x7FFFFFFF, 0x80000000, 0x80000001, 0xFFFFFFFE, 0xFFFFFFFF]

HEAD = f"""
struct Pair {{ a: i32, v: vec3u }}
struct Record {{ flag: bool, pairs: array<Pair, 2>, m: mat2x3f, w: vec2i }}
@group(0) @binding(0) var<storage, read> inputs: array<u32>;
@group(0) @binding(1) var<storage, read_write> outputs: array<array<u32, {OUTPUTS}>>;
@group(0) @binding(2) var<storage, read_write> pairs: array<Pair>;
var<private> me: u32;
var<private> trace: u32 = 7;
var<private> kept: Record;
fn note(value: u32) -> u32 {{ trace = trace * 31u + value; return trace; }}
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
    ],
    "i32": [
        *INTEGER_FORMS, "(<i32> << <u32>)", "(<i32> >> <u32>)", "(-<i32>)", "i32(<u32>)", "i32(<f32>)",
        "sign(<i32>)", "dot(<vec2i>, <vec2i>)", "<vec2i>.y", "<Pair>.a", "unpack4xI8(<u32>).w",
    ],
    "f32": [
        "small(<i32>)", "small(i32(<f32> * <f32> - <f32>))",
        "(-<f32>)", "abs(<f32>)", "min(<f32>, <f32>)", "floor(<f32> * 0.25)", "round(<f32> * 0.5)",
        "small(i32(dot(<mat2x3f> * vec2f(<f32>, 2), vec3f(<f32>))))", "<mat2x3f>[<u32> % 2u].y",
        "small(i32((vec3f(<f32>, 1, <f32>) * <mat2x3f>).y))",
        "small(i32((transpose(<mat2x3f>) * <mat2x3f>)[1][0]))", "f32(<bool>)",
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
        "select(<vec3u>, <vec3u>, <vec3u> > <vec3u>)",
    ],
    "vec2i": [*INTEGER_FORMS, "vec2(<i32>, <i32>)", "vec2i(<vec3u>.yz)", "(<vec2i> % <i32>)", "(-<vec2i>)"],
    "mat2x3f": ["mat2x3f(<f32>, 1, <f32>, <f32>, -2, 3)", "mat2x3(vec3f(<f32>), vec3f(0, <f32>, 1))"],
    "Pair": ["Pair(<i32>, <vec3u>)"],
    "table": ["array(<u32>, 5, <u32>, <u32>)"],
    "Record": ["Record(<bool>, array(<Pair>, <Pair>), <mat2x3f>, <vec2i>)"],
}  # fmt: skip
# The parts of each type that can be read and assigned.
PARTS = {
    "vec3u": [(".y", "u32"), ("[<u32> % 3u]", "u32")],
    "vec2i": [(".x", "i32")],
    "mat2x3f": [("[<u32> % 2u][<u32> % 3u]", "f32")],
    "Pair": [(".a", "i32"), (".v", "vec3u")],
    "table": [("[<u32> % 4u]", "u32"), ("[2]", "u32")],
    "Record": [(".flag", "bool"), (".pairs[<u32> % 2u]", "Pair"), (".m", "mat2x3f"), (".w", "vec2i")],
}
DIGESTS = {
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


def spelled(type_):
    return "array<u32, 4>" if type_ == "table" else type_


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = 0
        self.functions = []  # (name, parameter type, pointee type, result type)
        self.scope = []  # (expression, type, whether it can be assigned)

    def program(self):
        text = HEAD + "".join(self.function() for _ in range(2))
        self.scope = [("kept", "Record", True), ("pairs[me]", "Pair", True)]
        declarations = "".join(self.declaration(type_, "var") for type_ in self.random.sample(list(FORMS), 5))
        body = self.statements(6, 2, None, None)
        digests = "".join(f"_ = note({DIGESTS[type_].format(name)});\n" for name, type_, _ in self.scope)
        return (
            f"{text}fn body() {{\n{declarations}{body}{digests}}}\n"
            f"@compute @workgroup_size({WORKGROUP_SIZE})\n"
            "fn main(@builtin(global_invocation_id) id: vec3u) {\n"
            "me = id.x; body(); outputs[me][0] = trace; }\n"
        )

    def name(self):
        self.names += 1
        return f"n{self.names}"

    def function(self):
        name, (parameter, pointee, result) = self.name(), self.random.choices(list(FORMS), k=3)
        self.scope = [("kept", "Record", True), ("value", parameter, False), ("(*pointer)", pointee, True)]
        body = f"{self.statements(2, 2, result, None)}return {self.expression(result, 2)};"
        self.functions.append((name, parameter, pointee, result))
        parameters = f"value: {spelled(parameter)}, pointer: ptr<function, {spelled(pointee)}>"
        return f"fn {name}({parameters}) -> {spelled(result)} {{\n{body}\n}}\n"

    def fill(self, form, depth):
        """Replace each <T> with an expression."""
        while found := [(form.find(f"<{type_}>"), type_) for type_ in FORMS if f"<{type_}>" in form]:
            _, type_ = min(found)
            form = form.replace(f"<{type_}>", self.expression(type_, depth), 1)
        return form

    def places(self, assignable):
        found = [(name, type_) for name, type_, can_assign in self.scope if can_assign or not assignable]
        for name, type_ in found:  # The list grows, which takes in parts of parts.
            found += [(name + path, part) for path, part in PARTS.get(type_, [])]
        return found

    def expression(self, type_, depth):
        if depth > 0 and self.random.random() < 0.8:
            return self.fill(self.random.choice(FORMS[type_]).replace("{}", type_), depth - 1)
        places = [name for name, each in self.places(False) if each == type_]
        if places and depth >= 0 and self.random.random() < 0.75:
            return self.fill(self.random.choice(places), -1)
        if type_ not in SEEDS:
            return self.fill(FORMS[type_][0], -1)
        first, *rest = SEEDS[type_].split("INPUT")
        return first + "".join(
            f"inputs[me * {INPUTS}u + {self.random.randrange(INPUTS)}u]{end}" for end in rest
        )

    def declaration(self, type_, keyword):
        name, blank = self.name(), keyword == "var" and self.random.random() < 0.2
        text = f"{keyword} {name}" + (f": {spelled(type_)}" if blank else f" = {self.expression(type_, 2)}")
        self.scope.append((name, type_, keyword == "var"))
        return text + ";\n"

    def statements(self, count, depth, result, inside):
        return "".join(self.statement(depth, result, inside) for _ in range(count))

    def block(self, depth, result, inside):
        size = len(self.scope)
        text = self.statements(self.random.randint(1, 3), depth - 1, result, inside)
        del self.scope[size:]
        return text

    def statement(self, depth, result, inside):
        """`inside` is "loop" or "switch" where `break` is allowed."""
        kinds = ["declare", "assign", "assign", "update", "output", "call", "leave"]
        kind = self.random.choice(kinds + ["if", "if", "switch", "for", "while", "loop"] * (depth > 0))
        if kind == "declare":
            return self.declaration(self.random.choice(list(FORMS)), self.random.choice(["var", "let"]))
        if kind in ("assign", "update"):
            return self.assignment(kind == "update")
        if kind == "call" and self.functions:
            return self.call()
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
        places = [each for each in self.places(True) if not compound or each[1] in ("u32", "i32", "vec3u")]
        place, type_ = self.random.choice(places)
        operator = self.random.choice("+-*/%&|^") if compound else ""
        if compound and type_ != "vec3u" and self.random.random() < 0.2:
            return self.fill(f"{place}{self.random.choice(['++', '--'])};\n", 1)
        return f"{self.fill(place, 1)} {operator}= {self.expression(type_, 2)};\n"

    def call(self):
        function, parameter, pointee, result = self.random.choice(self.functions)
        declaration, name = self.declaration(pointee, "var"), self.name()
        call = f"let {name} = {function}({self.expression(parameter, 2)}, &{self.scope[-1][0]});\n"
        self.scope.append((name, result, False))
        return declaration + call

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
        self.scope.append((counter, "u32", False))
        body = self.block(depth, result, "loop")
        self.scope.pop()
        start = f"var {counter} = 0u;"
        if kind == "for":
            return f"for ({start} {counter} < {limit}; {counter}++) {{\n{body}}}\n"
        if kind == "while":
            return f"{start} while {counter} < {limit} {{\n{counter}++;\n{body}}}\n"
        return f"{start} loop {{\n{body}continuing {{ {counter}++; break if {counter} > {limit}; }}\n}}\n"


def random_program(seed):
    programs = (Generator(f"{seed} {attempt}").program() for attempt in itertools.count())
    return next(program for program in programs if len(program) <= MAX_CHARACTERS)


def random_arguments(seed):
    rng = np.random.default_rng(seed)
    size = INVOCATIONS * INPUTS
    pools = [rng.choice(EDGES, size), rng.integers(0, 40, size), rng.integers(0, 2**32, size)]
    return {
        "inputs": np.choose(rng.integers(0, len(pools), size), pools).astype(np.uint32),
        "outputs": np.zeros((INVOCATIONS, OUTPUTS), np.uint32),
        "pairs": np.zeros(INVOCATIONS, [("a", "i4"), ("v", "u4", 3)]),
    }
