import itertools

import numpy as np
import pytest

import metalwgsl as mw
from tests.wgsl.preprocess.linking.projects import OUT, load, main, run


@pytest.mark.parametrize("include", [True, False])
def test_paths_start_at_the_package_the_parent_or_another_package(tmp_path, include):
    imports = """import package::maths::{ONE, deep::TWO as two};
        import super::near;
        import super::super::maths;"""
    files = {
        "app/passes/main.wesl": main(imports, "ONE", "two", "near::f()", "maths::ONE", "package::TOP"),
        "app/passes/near.wgsl": "fn f() -> i32 { return package::maths::deep::TWO + 1; }",
        "app/maths.wesl": "const ONE = 1;",
        "app/maths/deep.wesl": "import super::ONE;\nconst TWO = ONE * 2;",
        "app/package.wesl": "const TOP = 9;",
    }
    assert run(tmp_path, files, 5, include_dirs=[tmp_path / "app"] * include) == [1, 2, 3, 1, 9]


def test_a_manifest_gives_the_root_and_the_dependencies(tmp_path):
    files = {
        "app/code/sub/main.wesl": main("import tools::noise::f;", "f()", "package::util::K"),
        "app/code/sub/util.wesl": "const K = -1;",
        "app/code/util.wesl": "const K = 1;",
        "app/wesl.toml": '[package]\nroot = "./code"\n[dependencies]\ntools = { path = "../other" }',
        "other/wesl.toml": '[package]\nedition = "2026_pre"',
        "other/shaders/noise.wesl": "fn f() -> i32 { return package::util::K; }",
        "other/shaders/util.wesl": "const K = 2;",
    }
    assert run(tmp_path, files, 2, include_dirs=[]) == [2, 1]


def test_a_crate_in_include_dirs_is_a_package(tmp_path):
    files = {
        "main.wesl": main("import render::view::f;", "f()"),
        "crates/render/src/view.wesl": "fn f() -> i32 { return package::base::K + constants::EXTRA; }",
        "crates/render/src/base.wesl": "import constants::SIZE;\nconst K = 2 * SIZE;",
    }
    defines = {"SIZE": "1 + 2", "EXTRA": 10}
    assert run(tmp_path, files, include_dirs=tmp_path / "crates", defines=defines) == [16]


def test_a_crate_is_found_where_cargo_unpacks_it(tmp_path):
    files = {
        "game/main.wesl": main("import render::view::K;", "K"),
        "cargo/render-0.2.0/src/view.wesl": "const K = 2;",
        "cargo/render-extras-0.1.0/src/view.wesl": "const K = 1;",
    }
    cargo = tmp_path / "cargo"
    assert run(tmp_path, files, include_dirs=cargo) == [2]
    files["cargo/render-0.3.0-rc.1/src/view.wesl"] = "const K = 3;"
    with pytest.raises(mw.CompileError, match=r"render-0.2.0 and render-0.3.0-rc.1. To choose"):
        run(tmp_path, files, include_dirs=cargo)
    assert run(tmp_path, files, include_dirs=[cargo, cargo / "render-0.3.0-rc.1"]) == [3]
    with pytest.raises(mw.CompileError, match=r"crago \(which does not exist\)"):
        run(tmp_path, files, include_dirs=tmp_path / "crago")


def test_modules_may_import_each_other(tmp_path):
    files = {
        "main.wesl": main("import package::a::f;\nconst BASE = 4;", "f()"),
        "a.wesl": "import package::b::g;\nconst K = 1;\nfn f() -> i32 { return g(); }",
        "b.wesl": "import package::a::K;\nfn g() -> i32 { return K + package::main::BASE; }",
    }
    assert run(tmp_path, files) == [5]


def test_only_a_used_modules_assertions_count(tmp_path):
    files = {"a.wesl": "const K = 1;\nconst_assert K > 1;"}
    assert run(tmp_path, {"main.wesl": main("import package::a::K;", "3")} | files) == [3]
    with pytest.raises(mw.CompileError, match=r"a.wesl:2:"):
        load(tmp_path, {"main.wesl": main("import package::a::K;", "K")} | files)


FLAGGED = f"""{OUT}
@if(A) import package::one::K;
@else import package::{{two::K}};
struct S {{ @if(A && B) x: array<i32, 2>, y: i32, @if(B) z: i32 }}
const A = 1000;
@if(B) {{ const M = 1; const N = 2; }} @else {{ const M = 3; const N = 4; }}
fn f(@if(!B) a: i32, b: i32) -> i32 {{ return b; }}
@compute @if(true) @workgroup_size(1) fn main() {{
    @if(A) let v = 1;
    @elif(B || (false && A)) let v = 2;
    @else let v = 3;
    @if(B) if v == 1 {{ out[1] = 1; }} else if v == 2 {{ out[1] = 2; }} else {{ out[1] = 3; }}
    @else {{ out[1] = f(0, -1); }}
    switch v {{ @if(B) case 1: {{ out[2] = 1; }} default: {{ out[2] = 2; }} }}
    loop {{ @if(A) out[3]++; continuing {{ @if(true) break if true; }} }}
    var s: S;
    out[0] = v + K + A + M * N * 10000 + s.y;
}}"""


@pytest.mark.parametrize(("a", "b"), list(itertools.product([True, False], repeat=2)))
def test_flags_choose_imports_members_parameters_cases_and_statements(tmp_path, a, b):
    files = {"main.wesl": FLAGGED, "one.wesl": "const K = 10;", "two.wesl": "const K = 20;"}
    v = 1 if a else 2 if b else 3
    total = v + (10 if a else 20) + 1000 + (20000 if b else 120000)
    defines = {"A": a} | ({"B": True} if b else {})
    assert run(tmp_path, files, 4, defines=defines) == [total, v if b else -1, 1 if a and b else 2, int(a)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n@else const K = 1;", "2:1: this `@else` follows no `@if`"),
        ("@if(A) @if(B) const K = 1;", "one `@if`"),
        ("@if(A > 1) const K = 1;", "`@if` takes flags"),
        ("fn f() { @if(A) }", "expected a declaration or a statement"),
        ("@if(A) fn f() {", "never closed"),
        ("import package::absent::K;", "1:1: cannot find `package::absent::K`"),
        ("import package::a::K\nconst L = 1;", "1:1: expected"),
        ("import a::super::b;", "can only start"),
        ("const K = ::max(1, 2);", "expected an expression"),
        ("const K = constants::SIZE;", "`constants::SIZE` has no value"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(mw.CompileError, match=message):
        load(tmp_path, {"main.wesl": main(text, "1")})


@pytest.mark.parametrize("debug", [False, True])
def test_the_roots_names_hide_no_built_in_from_a_module(tmp_path, gpu, debug):
    (tmp_path / "lib.wesl").write_text(
        "fn f(x:f32) -> f32 { workgroupBarrier(); return step(1.0, x) + length(x); }"
    )
    root = """import package::lib::f;
        @group(0) @binding(0) var<storage, read_write> length: array<f32>;
        override workgroupBarrier = 10.0;
        @compute @workgroup_size(1) fn step() { length[0] = f(length[0]) + workgroupBarrier;
            //! assert length[0] > 0
        }"""
    values = np.float32([2])
    mw.Module(root, include_dirs=[tmp_path], debug=debug).step(length=values)
    assert values[0] == 13
