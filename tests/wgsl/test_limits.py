"""Source beyond a limit is refused, and source just within it compiles on a small stack."""

import subprocess
import sys

import pytest

import metalwgsl as mw
from metalwgsl.wgsl import limits
from tests.sources import ROOT


def kernel(body, top=""):
    return f"""{top}
        @group(0) @binding(0) var<storage, read_write> out: array<u32>;
        @compute @workgroup_size(1) fn main() {{ var x = out[0]; {body} out[0] = x; }}"""


def chain(first, link, count):
    return first + "".join(link.format(n + 1, n) for n in range(count))


# Each gives a kernel that nests about `n` deep, and comes with the limit on that.
NESTINGS = {
    "parentheses": (lambda n: kernel(f"x = {'(' * n}x{')' * n};"), limits.MAX_BRACKET_DEPTH),
    "calls": (lambda n: kernel(f"x = {'abs(' * n}x{')' * n};"), limits.MAX_BRACKET_DEPTH),
    "prefixes": (lambda n: kernel(f"x = {'~' * n}x;"), limits.MAX_BRACKET_DEPTH),
    "operators": (lambda n: kernel(f"x = x{' + x' * n};"), limits.MAX_TREE_DEPTH),
    "swizzles": (lambda n: kernel(f"x = vec2(x){'.yx' * n}.x;"), limits.MAX_TREE_DEPTH),
    "blocks": (lambda n: kernel(f"{'if x < 9 { ' * n}x++;{' }' * n}"), limits.MAX_BLOCK_DEPTH),
    "else-ifs": (
        lambda n: kernel(chain("if x == 0 { x++; }", " else if x == {0} {{ x = {1}; }}", n)),
        limits.MAX_ELSE_IF_CLAUSES,
    ),
    "constants": (
        lambda n: kernel(f"x = c{n};", chain("const c0 = 1u;", "const c{0} = c{1} + 1;", n)),
        limits.MAX_DEPENDENCY_DEPTH,
    ),
    "functions": (
        lambda n: kernel(f"f{n}();", chain("fn f0() { out[0]++; }", "fn f{0}() {{ f{1}(); }}", n)),
        limits.MAX_DEPENDENCY_DEPTH,
    ),
    "macros": (
        lambda n: kernel(f"x = M{n};", chain("#define M0 x\n", "#define M{0} M{1}\n", n)),
        limits.MAX_MACRO_DEPTH,
    ),
    "macro calls": (lambda n: kernel(f"x = {'M(' * n}x{')' * n};", "#define M(a) a"), limits.MAX_MACRO_DEPTH),
    "conditionals": (lambda n: kernel("", "#if 1\n" * n + "#endif\n" * n), limits.MAX_MACRO_DEPTH),
}


@pytest.mark.parametrize("name", NESTINGS)
def test_deep_nesting_is_refused(name):
    make, limit = NESTINGS[name]
    for depth in (limit + 2, 3000):
        with pytest.raises(mw.CompileError, match="limit"):
            mw.reflect(make(depth))


@pytest.mark.parametrize(
    "text",
    [
        chain("#define M0 x\n", "#define M{0} M{1} M{1}\n", 40) + "M40",
        "#define D(a) a a a a a a a a\n" + "D(" * 30 + "x" + ")" * 30,
        "#define X x\n#for i in 0..60\n#define X {{X}}{{X}}\n#endfor",
        "#for i in 0..1 << 60\n#endfor",
        "#for i in 0..9999\n" + "/" * 10_000 + "\n#endfor",
    ],
    ids=["doubling", "arguments", "redefinition", "empty loop", "long loop"],
)
def test_runaway_expansion_is_refused(text):
    with pytest.raises(mw.CompileError, match="beyond the limit"):
        mw.reflect(text)


ON_A_SMALL_STACK = """
import threading, numpy as np, metalwgsl as mw
from tests.wgsl.test_limits import NESTINGS

def run():
    for name, (make, limit) in NESTINGS.items():
        kernel = mw.Kernel(make(limit - 6), backend=gpu)
        kernel(out=np.zeros(1, np.uint32))
        print(name, flush=True)

gpu = mw.init("wgpu")
threading.stack_size(512 * 1024)
thread = threading.Thread(target=run)
thread.start()
thread.join()
"""


@pytest.mark.device
def test_nesting_within_the_limits_runs_on_a_small_stack():
    command = [sys.executable, "-c", ON_A_SMALL_STACK]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.splitlines()) == (0, list(NESTINGS)), done.stderr


@pytest.mark.parametrize(
    ("body", "top"),
    [
        ("var table: array<u32, 4096 * 4096>; table[out[0]] = 1; out[0] = table[1];", ""),
        ("var a: Half; var b: Half; out[0] = a[out[0]] + b[0];", "alias Half = array<u32, 32769>;"),
        ("out[0] = table[out[0]];", "var<private> table: array<u32, 65537>;"),
        ("out[0] = array<u32, 1000000>()[out[0]];", ""),
        (
            "let a = big; out[0] = a[out[0]];",
            "@group(0) @binding(1) var<storage> big: array<u32, 65537>;",
        ),
    ],
)
def test_function_and_private_memory_has_a_limit(gpu, body, top):
    head = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;"
    with pytest.raises(mw.CompileError, match=r"<source>:2:.* the limit .* is 262,144\. Keep"):
        gpu.compile("main", f"{head}\n{top} @compute @workgroup_size(1) fn main() {{ {body} }}")
