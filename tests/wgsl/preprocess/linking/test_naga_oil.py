import pickle

import numpy as np
import pytest

import metalwgsl as mw
from tests.wgsl.preprocess.linking.projects import OUT, load, main, run

LIBRARY = {
    "deep/one.wgsl": "#define_import_path pkg::first\nconst K = 1;\nfn inner() -> i32 { return 10; }\n"
    "fn f() -> i32 { return inner() + K; }",
    "two.wgsl": "#define_import_path pkg::second\nconst K = 2;\nfn inner() -> i32 { return 20; }\n"
    "fn f() -> i32 { return inner() + K; }",
}


@pytest.mark.parametrize(
    ("imports", "first", "second"),
    [
        ("#import pkg::first\n#import pkg::second as two;", "first::f()", "two::f()"),
        ("#import pkg::first::f\n#import pkg::second::f as g", "f()", "g()"),
        ("#import pkg::{\n  first::{f as a, K}, // why\n  second,\n}", "a()", "second::f()"),
        ("", "pkg::first::f()", "pkg::second::f()"),
        ("#import pkg", "pkg::first::f()", "pkg::second::f()"),
        ("#import pkg::first K, f\n#import pkg::second", "f()", "second::f()"),
        ('#import "deep/one.wgsl"::f\n#import "two.wgsl" as two', "f()", "two::f()"),
    ],
)
def test_each_form_of_import_reaches_its_own_module(tmp_path, imports, first, second):
    files = {"main.wgsl": main(imports + "\nfn inner() -> i32 { return 7; }", first, second, "inner()")}
    assert run(tmp_path, files | LIBRARY, 3) == [11, 22, 7]


def test_only_what_is_used_is_linked(tmp_path):
    library = """#define_import_path lib
        #import absent::thing
        @group(0) @binding(0) var<uniform> unused: f32;
        @group(0) @binding(1) var<uniform> scale: i32;
        fn broken() -> i32 { return thing(1.0, true); }
        fn scaled() -> i32 { return 2 * scale; }
        @compute @workgroup_size(1) fn other() {}"""
    files = {"main.wgsl": main("#import lib::scaled", "scaled()"), "lib.wgsl": library}
    kernel = load(tmp_path, files)
    assert list(kernel.info.bindings) == ["out", "scale"]
    assert (kernel.info.bindings["scale"].file, kernel.info.bindings["scale"].line) == (
        str(tmp_path / "lib.wgsl"),
        4,
    )
    assert run(tmp_path, files, arguments={"scale": 4}) == [8]


def test_bindings_of_one_name_take_their_files_names(tmp_path):
    files = {
        "main.wgsl": main("#import a\n#import b", "a::gain", "b::gain"),
        "a.wgsl": "@group(1) @binding(0) var<uniform> gain: i32;",
        "b.wgsl": "@group(1) @binding(1) var<uniform> gain: i32;",
    }
    assert run(tmp_path, files, 2, {"a_gain": 3, "b_gain": 4}) == [3, 4]


def test_no_name_is_captured_by_a_local_a_member_or_another_module(tmp_path):
    library = """#define_import_path lib
        const value = 5;
        struct Pair { value: i32 }
        fn max(a: i32, b: i32) -> i32 { return 100; }
        fn least() -> i32 { return min(1, 2); }"""
    root = main(
        "#import lib\nfn min(a: i32, b: i32) -> i32 { return 200; }",
        "value",
        "lib::Pair(lib::value).value",
        "max(1, 2) + lib::max(1, 2)",
        "min(1, 2) + lib::least()",
        body="var value = 1; value += lib::value;",
    )
    assert run(tmp_path, {"main.wgsl": root, "lib.wgsl": library}, 4) == [6, 5, 102, 201]


def test_defines_reach_every_module_and_leave_its_names_alone(tmp_path):
    library = """#define_import_path lib
        const COUNT = 3;
        fn f() -> i32 {
        #if FAST == true
            return #COUNT + COUNT;
        #else if LEVEL >= 1
            return
                #LEVEL;
        #else
            return #{FROM_ROOT};
        #endif
        }"""
    files = {"main.wgsl": main("#define FROM_ROOT 9\n#import lib::f", "f()"), "x/a.wgsl": library}
    cases = [{"FAST": True, "COUNT": 40}, {"FAST": False, "LEVEL": 5}, {"FAST": False, "LEVEL": -2}]
    assert [run(tmp_path, files, defines=each) for each in cases] == [[43], [5], [9]]
    with pytest.raises(mw.CompileError, match=r"a.wgsl:6:9: `LEVEL` has no value to compare"):
        load(tmp_path, files, defines={"FAST": False})


def test_a_virtual_function_is_overridden_for_every_caller(tmp_path):
    library = (
        "#define_import_path lib\nvirtual fn f() -> i32 { return 2; }\nfn g() -> i32 { return f() + 1; }"
    )
    root = main("#import lib as L\noverride fn L::f() -> i32 { return L::f() * 10; }", "L::f()", "L::g()")
    assert run(tmp_path, {"main.wgsl": root, "lib.wgsl": library}, 2) == [20, 21]


def test_an_imported_entry_point_can_be_called(tmp_path):
    library = f"""#define_import_path lib\n{OUT}
        @compute @workgroup_size(1) fn main(@builtin(local_invocation_index) i: u32) {{ out[i] = 5; }}"""
    root = "#import lib\n@compute @workgroup_size(1) fn main() { lib::main(1u); }"
    assert run(tmp_path, {"main.wgsl": root, "lib.wgsl": library}, 2) == [0, 5]


@pytest.mark.parametrize("declared", ["", "#define_import_path lib"])
@pytest.mark.parametrize("imports", ["#import lib", "#import lib::{f}", '#import "lib.wgsl"'])
def test_a_file_imported_whole_gives_its_macros_and_unlisted_items(tmp_path, imports, declared):
    library = f"{declared}\n#define TWO 2\nfn f() -> i32 {{ return OWN; }}\nfn g() -> i32 {{ return 3; }}"
    files = {"main.wgsl": main(imports + "\nconst OWN = 1;", "f()", "TWO", "g()"), "lib.wgsl": library}
    assert run(tmp_path, files, 3) == [1, 2, 3]


def test_two_files_of_one_name_need_a_choice(tmp_path):
    files = {"main.wgsl": main("#import lib::K", "K")}
    files |= {f"x/{n}.wgsl": f"#define_import_path lib\nconst K = {n};" for n in (1, 2)}
    with pytest.raises(mw.CompileError, match=r"1.wgsl and .*2.wgsl both have"):
        load(tmp_path, files)
    assert run(tmp_path, files, include_dirs=[tmp_path, tmp_path / "x/2.wgsl"]) == [2]


def test_a_linked_kernel_pickles_without_its_files(tmp_path):
    stored = pickle.dumps(load(tmp_path, {"main.wgsl": main("", "pkg::second::f()")} | LIBRARY))
    (tmp_path / "two.wgsl").unlink()
    out = np.zeros(1, np.int32)
    pickle.loads(stored)(1, out=out)
    assert out[0] == 22


@pytest.mark.parametrize(
    ("imports", "value", "message"),
    [
        ("#import pkg::frist", "1", r"main.wgsl:1:1: cannot find `pkg::frist`.*Did you mean `pkg::first`"),
        ("#import pkg::first::iner", "iner()", r"main.wgsl:1:1: .* has no `iner`. Did you mean `inner`"),
        ("#import pkg::first", "first::g()", r"main.wgsl:4:10: `pkg::first` .* has no `g`"),
        ("#import pkg::first", "first", "`first` is a module"),
        ("#import pkg::first::f", "inner()", r"main.wgsl:4:10: unknown function `inner`"),
        ("#import pkg::{first::f, second::f}", "f()", "`f` is imported as `pkg::first::f` and as"),
        ("#import pkg::first::K\nconst K = 5;", "K", "imported, and also declared"),
        ("#import pkg::first::*", "1", r"cannot end in `\*`"),
        ("#import pkg::{first", "1", "main.wgsl:1:1: expected"),
        ("#import bad", "bad::f()", r"bad.wgsl:3:24: unknown name `nothing`"),
        ("#import bad", "bad::g()", r"line 5 is switched off"),
        ("#import bad\nconst nothing = 1;\n", "bad::f()", r"bad.wgsl:3:24: unknown name `nothing`"),
        ("#import pkg::first\noverride fn first::f() -> i32 { return 1; }", "1", "not a `virtual fn`"),
    ],
)
def test_a_mistake_is_reported_in_its_own_file(tmp_path, imports, value, message):
    bad = "#define_import_path bad\n\nfn f() -> i32 { return nothing; }\n#ifdef G\nfn g() {}\n#endif"
    with pytest.raises(mw.CompileError, match=message):
        load(tmp_path, {"main.wgsl": main(imports, value), "x/bad.wgsl": bad} | LIBRARY)


def test_a_file_with_macros_is_imported_whole(tmp_path):
    library = "#define_import_path lib\n#define FAST\nconst K = 1;"
    root = main("#import lib::K\n#ifdef FAST\nconst L = 2;\n#else\nconst L = 3;\n#endif", "K + L")
    assert run(tmp_path, {"main.wgsl": root, "lib.wgsl": library}) == [3]


def test_print_comments_see_their_own_modules_names(tmp_path, capsys):
    library = """#define_import_path lib
        const K = 1; const d = 2;
        fn f(n: i32) -> i32 {
            //! print "K={K:d} {}", d + n
            return n;
        }"""
    body = '\n//! print "{} {lib::K}", K\n'
    files = {
        "main.wgsl": main("#import lib\nconst K = 5; const d = 6;", "lib::f(1)", body=body),
        "x/a.wgsl": library,
    }
    run(tmp_path, files, debug=True)
    assert capsys.readouterr().out == "[0, 0, 0] 5 1\n[0, 0, 0] K=1 3\n"
    files["main.wgsl"] = files["main.wgsl"].replace("{lib::K}", "{lib::absent}")
    assert run(tmp_path, files) == [1]
