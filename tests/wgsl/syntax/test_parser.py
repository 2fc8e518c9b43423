"""Tokens, the tree, and name resolution."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import metalwgsl as mw
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax import parser, tree
from metalwgsl.wgsl.syntax.lexer import number, tokenize
from metalwgsl.wgsl.syntax.names import reachable
from metalwgsl.wgsl.syntax.parser import parse
from tests.sources import CASES

EVERY_FORM = """
enable f16, subgroups,;
requires pointer_composite_access;
diagnostic(off, derivative_uniformity);
;
alias Row = array<vec2<f32>, (N >> 1),>;
const N = 0x8u; const_assert N > 1;
@id(3) override größe: f32;
struct S { @align(16) @size(32) a: Row, b: atomic<u32>, }
@group(0) @binding(0,) var<storage, read_write,> s: S;
@must_use fn f(p: ptr<function, i32>, v: vec2<f32>,) -> @location(0) f32 {
    /* nested /* comment */ */ var a: array<i32, 2>= array(1, 2); let b = -(*p); const c = .5e1f;
    (a[0]) <<= 1; *p += 1; a[1]--; _ = &s; g(); ;
    @diagnostic(off, derivative_uniformity) if (b > 0) { discard; } else if !(b < 0 || b >= 1) { } else { }
    switch b { case 1, 2,: { break; } case 3, default { } }
    loop { let d = 1; if b == d { continue; } continuing { a[0]++; break if d > 0; } }
    for (;;) { break; } for (var i = 0; i < 2; i++) { } for (g(); ; g()) { break; } while b != 0 { { } }
    const_assert c > 0;
    return (v.xy * 2.)[0];
}
fn g() { return; }
"""


def grouped(text):
    """The expression with every operation in parentheses."""

    def show(node):
        if isinstance(node, tree.Binary):
            return f"({show(node.left)} {node.operator} {show(node.right)})"
        if isinstance(node, tree.Unary):
            return f"({node.operator}{show(node.operand)})"
        return whole[node.start : node.end]

    whole = f"const x = {text};"
    return show(parse(Source(whole)).declarations[0].initializer)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("array<vec2<f32>>", "array <| vec2 <| f32 |> |>"),
        ("a:vec2<f32>=b", "a : vec2 <| f32 |> = b"),
        ("a:array<vec2<f32>>=b", "a : array <| vec2 <| f32 |> |> = b"),
        ("a<b||c>d", "a < b || c > d"),
        ("a<b&&c>d", "a < b && c > d"),
        ("f(a<b,c>d)", "f ( a <| b , c |> d )"),
        ("f((a<b),c>d)", "f ( ( a < b ) , c > d )"),
        ("a<(b>c)>", "a <| ( b > c ) |>"),
        ("a<b<<c>", "a <| b << c |>"),
        ("a<b<=c>", "a <| b <= c |>"),
        ("a<b==c>", "a <| b == c |>"),
        ("a<b;c>>=1", "a < b ; c >>= 1"),
        ("a[b<c]>d", "a [ b < c ] > d"),
        ("1<a>b", "1 < a > b"),
        ("a/*>*/<//>\nb>", "a <| b |>"),
        ("a\u2028b\u200ec//d\x85e", "a b c e"),
    ],
)
def test_template_lists_are_told_from_comparisons(text, tokens):
    assert tokenize(Source(text)).texts[:-1] == tokens.split()


@pytest.mark.parametrize(
    ("text", "value", "suffix"),
    [
        ("0", 0, ""),
        ("123u", 123, "u"),
        ("0x3f", 63, ""),
        ("0XFFi", 255, "i"),
        ("7lu", 7, "lu"),
        ("0f", 0.0, "f"),
        ("01.", 1.0, ""),
        (".01", 0.01, ""),
        ("1e-3h", 0.001, "h"),
        ("0.e+4f", 0.0, "f"),
        ("1.5lf", 1.5, "lf"),
        ("0xa.fp+2", 43.75, ""),
        ("0x1P+4f", 16.0, "f"),
        ("0X.3", 0.1875, ""),
        ("0x1.f", 1.9375, ""),
        ("0x3.2p+2h", 12.5, "h"),
    ],
)
def test_literals_of_the_specification(text, value, suffix):
    assert tokenize(Source(text)).texts == [text, ""]
    assert number(text) == (value, suffix)
    assert type(number(text)[0]) is type(value)


@pytest.mark.parametrize(
    "text", ["012", "01f", "1.0u", "0x", "0x.p1", "1e", "1e999", "0x1p9999", "1_000", "1x"]
)
def test_malformed_literals_are_refused(text):
    with pytest.raises(mw.CompileError, match="not a valid number"):
        parse(Source(f"const x = {text};"))


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("a - b - c * d % e", "((a - b) - ((c * d) % e))"),
        ("a + b < c && !d && e == f", "((((a + b) < c) && (!d)) && (e == f))"),
        ("(a + b) * -c.x[1]", "((a + b) * (-c.x[1]))"),
        ("(a).x * *&b", "((a).x * (*(&b)))"),
        ("a | b ^ c & d << 1", "(a | (b ^ (c & (d << 1))))"),
    ],
)
def test_operators_bind_by_precedence(text, groups):
    assert grouped(text) == groups


def test_every_form_parses_with_children_in_order_inside_their_parent():
    module = parse(Source(EVERY_FORM))
    nodes = [node for item in tree.children(module) for node in tree.walk(item)]
    kinds = {kind for kind in vars(tree).values() if isinstance(kind, type) and issubclass(kind, tree.Node)}
    assert kinds - {type(node) for node in nodes} == {tree.Node, tree.Declaration, tree.Module}
    for node in nodes:
        starts = [child.start for child in tree.children(node)]
        assert starts == sorted(starts)
        assert all(node.start <= child.start < child.end <= node.end for child in tree.children(node))
        if isinstance(node, tree.Declaration):
            assert EVERY_FORM.startswith(node.name, node.name_start)


def test_a_name_refers_to_the_nearest_declaration_that_has_ended():
    text = """fn f(y: i32) {
        let x = x + y;
        { var y = x; for (var x = y; x < 1; x++) { let x = x; } }
        loop { let y = 1; continuing { let z = y; break if z > min; } }
    }
    const x = 1;"""
    source = Source(text)
    names = [node for node in tree.walk(parse(source).by_name["f"].body) if isinstance(node, tree.Name)]
    found = [
        name.declaration and (name.name, *source.locate(name.declaration.name_start)[1:3]) for name in names
    ]
    counter = ("x", 3, 31)
    assert found == [
        *[("x", 6, 11), ("y", 1, 6), ("x", 2, 13), ("y", 3, 15), counter, counter, counter],
        *[("y", 4, 20), ("z", 4, 44), None],
    ]


def test_static_use_follows_calls_and_types_but_not_shadowed_names():
    module = parse(
        Source("""fn main(@builtin(workgroup_id) id: vec3u) { let hidden = 1; g(hidden); }
        fn g(p: ptr<function, A>) { _ = v.member; } var<private> v: A; alias A = array<i32, N>; const N = 1;
        const hidden = 1; const member = 1; const workgroup_id = 1; const function = 1;""")
    )
    assert [each.name for each in reachable(module, [module.by_name["main"]])] == ["N", "A", "v", "g", "main"]


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("fn f() { let a = 1§\n let b = 2; }", "expected `;`"),
        ("fn f() §{ if true { }", "never closed"),
        ("fn f() { g(1 §2); }", r"expected `,` or `\)`"),
        ("fn f() { if true §return; }", "expected `{`"),
        ("fn f() { a §+ 1; }", "an assignment or a call"),
        ("fn f() { §else {} }", "a statement"),
        ("fn f() { let a = b §? 1 : 2; }", "select"),
        ("fn f() { let §target = 1; }", "reserved word"),
        ("fn f() { var §a; }", "needs a type"),
        ("fn §__f() {}", "start with `__`"),
        ("const a = 1 §− 2;", r"U\+2212"),  # noqa: RUF001
        ("§let a = 1;", "expected a declaration"),
        ("struct S { a: f32§; }", "expected `,` or `}`"),
        ("struct §S {}", "at least one member"),
        ("var<§shared_> a: f32;", "`workgroup`"),
        ("@group(0) §@group(1) var a: f32;", "given twice"),
        ("§/* /* */", "never closed"),
        ("const a = 1; fn §a() {}", "already declared, at <source>:1"),
        ("fn f(a: i32) { let §a = 1; }", "already declared"),
        ("struct S { a: f32, §a: f32 }", "already declared"),
        ("fn f() { g(); } fn g() { §f(); }", "f -> g -> f.*no recursion"),
        ("const a = b; const b = §a;", "cycle a -> b -> a"),
        ("struct S { a: array<§S, 2> }", "cycle S -> S"),
        ("fn f() { §break; }", "not inside a loop"),
        ("fn f() { switch 1 { default { §continue; } } }", "not inside a loop"),
        ("fn f() { loop { continuing { §break; } } }", "break if"),
        ("fn f() { loop { continuing { loop { §return; } } } }", "may not leave"),
        ("fn f() { loop { §break if true; } }", "last statement"),
        ("fn f() { §switch 1 { case 1 {} } }", "one `default`"),
    ],
)
def test_a_fault_is_reported_at_its_column(marked, words):
    with pytest.raises(mw.CompileError, match=words) as caught:
        parse(Source(marked.replace("§", "")))
    assert (caught.value.line, caught.value.column) == (1, marked.index("§") + 1)


def test_trees_are_cached_within_bounds():
    first = parse(Source("const a = 1;"))
    assert parse(Source("const a = 1;", "other.wgsl")) is first
    for n in range(parser.CACHED_MODULES):
        parse(Source(f"const b = {n};"))
    assert parse(Source("const a = 1;")) is not first


@settings(max_examples=200)
@given(st.data())
def test_damaged_source_reflects_or_gives_an_error_with_a_place(data):
    text = data.draw(st.sampled_from([path.read_text() for path in sorted(CASES.glob("*.wgsl"))]))
    words = [word.strip("|") or word for word in tokenize(Source(text)).texts]
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(words) - 1))
        new = st.sampled_from([*words, "\n#if", "\n#define", "{{", "}}", "/*", "//!"])
        words[at : at + data.draw(st.integers(0, 2))] = data.draw(st.lists(new, max_size=2))
    try:
        outcome = mw.reflect(" ".join(words)).entry_point
    except mw.CompileError as error:
        outcome = error.file
    assert outcome in [*words, "<source>"]
