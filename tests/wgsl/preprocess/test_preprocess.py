"""Directives, macros and placeholders."""

import subprocess

import numpy as np
import pytest

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.source import read_source
from metalwgsl.wgsl.syntax.lexer import notes


def expanded(text, **defines):
    return " ".join(preprocess(text, defines=defines).text.split())


def from_files(folder, files, **options):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(text)
    return preprocess(read_source(folder / "main.wgsl"), path=folder / "main.wgsl", **options)


SHARED_WITH_C = r"""
#define N 4
#define TWICE(x) ((x) + (x))
#define PAIR(a, b) \
    f(a, \
      b)
#define NAME(a, b) a ## _ ## b
#define NOTHING()
#define SELF SELF + 1
#define LATER AFTER
#define AFTER 9
N NN N_ 1N TWICE(TWICE(N)) PAIR(g(1, 2),
   h) NAME(left, right) NOTHING() SELF LATER TWICE
#undef N
N
#if defined(SELF) && !defined N && (7 / 2 == 3) && -7 / 2 == -3 && -7 % 2 == -1 && (1 << 4 | 1) == 17
  #ifndef AFTER
    no
  #elif UNKNOWN || 0 && 1 / 0
    no
  #elif AFTER > 8
    yes
  #else
    no
  #endif
#else
  #error never
  #nonsense
#endif
"""


def test_it_agrees_with_the_c_preprocessor():
    command = ["clang++", "-E", "-P", "-x", "c", "-"]
    from_c = subprocess.run(command, input=SHARED_WITH_C, capture_output=True, text=True, check=True).stdout
    assert "yes" in from_c
    assert expanded(SHARED_WITH_C).replace(" ", "") == "".join(from_c.split())


@pytest.mark.parametrize(
    ("value", "spelling"),
    [
        (True, "true"),
        (np.False_, "false"),
        (np.uint8(7), "7"),
        (2.0, "2.0"),
        (1e-7, "1e-07"),
        (np.float32(0.5), "0.5"),
        (np.float16, "f16"),
        (np.dtype("u4"), "u32"),
        ((8, 8), "8, 8"),
        (np.float32([1, 2]), "1.0, 2.0"),
        (None, ""),
        ("a + // remark\n b // another", "a + b"),
    ],
)
def test_python_values_are_spelled_as_wgsl(value, spelling):
    assert expanded("V; {{V}}; {{ V }}; #{V};", V=value) == " ".join([f"{spelling};"] * 4)


@pytest.mark.parametrize("defines", [{"V": float("nan")}, {"V": object()}, {"V": np.int8}, {"a b": 1}, ["V"]])
def test_defines_that_wgsl_cannot_spell_are_refused(defines):
    with pytest.raises(CompileError, match="defines"):
        preprocess("V", defines=defines)


def test_a_negative_value_does_not_join_a_minus_sign():
    assert expanded("#define SUB(a, b) a-b\nx-N x-{{N}} SUB(x, N)", N=-1) == "x- -1 x- -1 x- -1"


def test_a_constant_may_share_its_name_with_its_placeholder():
    assert (
        expanded("f(N); const N: u32 = {{N}}u;\n#if N > 2\nbig\n#endif", N=3)
        == "f(N); const N: u32 = 3u; big"
    )


def test_doubled_braces_of_plain_wgsl_are_left_alone():
    text = "fn f() {{ g(); }} fn g() {{}} fn h() {{ /* {{x}} */ }}"
    assert expanded(text) == text


def test_conditions_compare_type_names_and_read_bools():
    text = "#if T == f32\na\n#else if T == vec4< f16 > && FAST\nb\n#else\nc\n#endif"
    assert expanded(text, T="f32", FAST=True) == "a"
    assert expanded(text, T="vec4<f16>", FAST=True) == "b"
    assert expanded(text, T="vec4<f16>", FAST=False) == "c"


def test_loops_nest_paste_and_restore_their_variable():
    text = """
        #define STEP(k) s{{k}}
        #for i in 1..N + 1
        #define ROW{{i}} row_{{i * 10}}
        #for j in i..N
        #if j != 2
        acc{{i}}_{{j}}[j] STEP(j) 1i
        #endif
        #endfor
        #endfor
        i j ROW1 ROW{{N}}"""
    assert expanded(text, N=3, i="outer") == "acc1_1[1] s1 1i outer j row_10 row_30"


def test_comments_hide_directives_and_macros():
    text = "/* a /* b */\n#error no\n*/ // N {{M}} /*\n#define K 2 // two\n#define L /* \n */ 3\nK L"
    assert expanded(text, N=1) == "/* a /* b */ #error no */ // N {{M}} /* 2 3"


def test_notes_of_active_text_survive_with_their_place():
    source = preprocess(
        '#if 0\n//! run: no\n#endif\n//! run: -D N=2\n/* //! no */ //! print "N", N', defines={"N": 5}
    )
    found = [(note.text, source.locate(note.start).line) for note in notes(source)]
    assert found == [("run: -D N=2", 4), ('print "N", 5', 5)]


def test_includes_are_found_nearby_first_and_read_once(tmp_path):
    files = {
        "main.wgsl": '#include "sub/left.wgsl"\n#import right\n#include <far.wgsl>\n#import a::b::{f}\nmain',
        "sub/left.wgsl": '#include "../base.wgsl"\n#include "near.wgsl"\nleft',
        "sub/near.wgsl": "near // no line end",
        "right.wgsl": '#pragma once\n#include "base.wgsl"\nright',
        "base.wgsl": "base",
        "lib/near.wgsl": "wrong",
        "lib/far.wgsl": "far",
        "lib/a/b.wgsl": "tool",
    }
    source = from_files(tmp_path, files, include_dirs=[tmp_path / "lib"])
    assert source.text.split() == [
        "base",
        "near",
        "//",
        "no",
        "line",
        "end",
        "left",
        "right",
        "far",
        "tool",
        "main",
    ]
    assert len(source.files) == 7


def test_places_map_back_through_includes_macros_and_loops(tmp_path):
    files = {
        "main.wgsl": '#include "part.wgsl"\n#for i in 0..3\n  M(i,\n 2) after\n#endfor',
        "part.wgsl": "#define M(a, b) inside(a, b, a, b)\n\n   included",
    }
    source = from_files(tmp_path, files)
    places = [source.locate(source.text.rindex(word))[:3] for word in ("included", "inside", "after")]
    main, part = (str(tmp_path / name) for name in files)
    assert places == [(part, 3, 4), (main, 3, 3), (main, 4, 5)]


def test_an_include_cycle_is_spelled_out(tmp_path):
    with pytest.raises(CompileError, match=r"a.wgsl:2:1: .*main.wgsl -> a.wgsl -> main.wgsl"):
        from_files(tmp_path, {"main.wgsl": '#include "a.wgsl"', "a.wgsl": '\n#include "main.wgsl"'})


def test_a_long_chain_of_includes_is_refused(tmp_path):
    files = {f"{n or 'main'}.wgsl": f'#include "{n + 1}.wgsl"' for n in range(40)}
    with pytest.raises(CompileError, match="nesting limit"):
        from_files(tmp_path, files)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('\n#include "absent.wgsl"', 2, "cannot find `absent.wgsl`.*include_dirs"),
        ("\n\nx {{SIZE}}", 3, "SIZE.*defines"),
        ("#if 1\n#if 1\n#endif", 1, "no `#endif`"),
        ("\n#endif", 2, "no `#if`"),
        ("#if 1\n#else\n#else\n#endif", 3, "may not follow"),
        ("#for i in 0..2\n#endif", 2, "expected `#endfor`"),
        ("#for i in 0..N\n#endfor", 1, "`N` is not defined"),
        ("#for i in 0..1.5\n#endfor", 1, "not an integer"),
        ("#for i\n#endfor", 1, "FIRST..END"),
        ("#if 0\n#elif 1 +\n#endif", 2, "not an integer expression"),
        ("#if 1 / 0\n#endif", 1, "divides by zero"),
        ("#ifdef A B\n#endif", 1, "one name"),
        ("#define F(a, b) a\n\nF(1)", 3, "takes 2 arguments, but got 1"),
        ("#define F(a) a\nF(1", 2, "no closing"),
        ("#if 1 << 99999999999\n#endif", 1, "not an integer expression"),
        ("#if f(1)\n#endif", 1, "not an integer expression"),
        ("#include", 1, '#include "file.wgsl"'),
        ("#import a::{b c d", 1, "in this import"),
        ("#define F(1) a", 1, "must be names"),
        ("#define", 1, "#define NAME"),
        ("#define A {{A}}\nA", 2, "expands to itself"),
        ("#define N 3\n#error {{N}} is odd", 2, "3 is odd"),
        ("#version 450", 1, "not a directive"),
        ("#define A\n/* open", 2, "never closed"),
    ],
)
def test_a_fault_is_reported_at_its_line(text, line, words):
    with pytest.raises(CompileError, match=words) as caught:
        preprocess(text)
    assert caught.value.line == line


@pytest.mark.parametrize("placeholder", ["${SIZE}", "{{SIZE}}", "#{SIZE}", "#SIZE", "##SIZE##", "{SIZE}"])
def test_a_placeholder_is_filled_or_reported(placeholder):
    text = f"\nconst SIZE = {placeholder}; const B = SIZE;"
    assert preprocess(text, defines={"SIZE": 8}).text == "\nconst SIZE = 8; const B = SIZE;"
    with pytest.raises(CompileError, match=r":2:14: the placeholder .* has no value. Pass `SIZE`"):
        preprocess(text)


def test_single_braces_are_a_placeholder_only_where_no_block_can_open():
    text = "#define TWICE(n, block) block block\nfn f(a: array<{T}, {N}>) {BODY} TWICE(2, {BODY})"
    assert expanded(text, T="f32", N=2, BODY="g();") == "fn f(a: array<f32, 2>) {g();} {g();} {g();}"


def test_a_placeholder_may_have_dots():
    text = "${config.size}u {{ config.size }}"
    assert preprocess(text, defines={"config.size": 4}).text == "4u 4"
    with pytest.raises(CompileError, match=r"placeholder .* has no value. Pass `config.size`"):
        preprocess(text)


def test_a_prelude_comes_first_once_and_keeps_its_name(tmp_path):
    files = {"main.wgsl": '#include "a.wgsl"\nN', "a.wgsl": "#define N 3\nfirst", "b.wgsl": "\nsecond"}
    source = from_files(tmp_path, files, prelude=["a.wgsl", tmp_path / "b.wgsl"])
    assert source.text.split() == ["first", "second", "3"]
    assert source.locate(source.text.index("second"))[:2] == (str(tmp_path / "b.wgsl"), 2)
    with pytest.raises(CompileError, match=r"`prelude`: cannot find `c.wgsl`"):
        from_files(tmp_path, files, prelude="c.wgsl")
