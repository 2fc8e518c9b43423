"""`//! print` and `//! assert`."""

import pickle

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.kernel.debug import MAX_PRINTED_LINES


def source(body, top="", size="4"):
    """The body starts on line 4."""
    return f"""{top}
@group(0) @binding(0) var<storage, read_write> data: array<f32>;
@compute @workgroup_size({size}) fn main(@builtin(global_invocation_id) id: vec3u) {{ let x = data[id.x];
{body}
}}"""


def printed(capsys, body, top=""):
    mw.Kernel(source(body, top, size="1"), debug=True)(data=np.float32([0.1]))
    return [line.removeprefix("[0, 0, 0] ") for line in capsys.readouterr().out.splitlines()]


def test_lines_come_in_order_of_invocation_and_then_of_execution(gpu, capsys):
    body = """
        for (var i = 0; i < 2; i++) {
            //! print "x={} i={}", x, i
        }
        data[id.x] = 2 * x;"""
    data = np.arange(64, dtype="f4")
    mw.Kernel(source(body), debug=True)(data=data)
    expected = [f"[{n}, 0, 0] x={n}.0 i={i}" for n in range(64) for i in range(2)]
    assert capsys.readouterr().out.splitlines() == expected
    np.testing.assert_array_equal(data, 2 * np.arange(64))


def test_a_helper_function_knows_its_invocation_in_a_3d_grid(gpu, capsys):
    helper = 'fn show(v: vec3u) {\n//! print "{}", v\n}'
    mw.Kernel(source("show(id);", helper, size="2, 1, 2"), debug=True)((4, 2, 2), data=np.zeros(4, "f4"))
    expected = [f"[{x}, {y}, {z}] ({x}, {y}, {z})" for z, y, x in np.ndindex(2, 2, 4)]
    assert capsys.readouterr().out.splitlines() == expected


def test_values_of_every_shape_and_format(gpu, capsys):
    body = """
        let pair = Pair(-3, array(x > 0, x < 0));
        //! print "{} {:.3f} {:>6} {:#x} {:5}|", x, x, -7, 255u, true
        //! print "{:.1e} {}", vec2(x, 250), mat2x2f(1, 2, 3, 4)
        //! print pair, id.x + 1  // a remark
        //! print "{data[0]:.2f} {1} {0} {{}} \\"q\\" // kept", 1, 2
        //! print "plain"
        //! printed words are not a print
    """
    assert printed(capsys, body, "struct Pair { a: i32, b: array<bool, 2> }") == [
        "0.1 0.100     -7 0xff true |",
        "(1.0e-01, 2.5e+02) ((1.0, 2.0), (3.0, 4.0))",
        "pair={a: -3, b: [true, false]}, id.x + 1=1",
        '0.10 2 1 {} "q" // kept',
        "plain",
    ]


def test_f16_and_64_bit_values(native, capsys):
    body = "let big = i64(x) - 5000000000li;\n//! print f16(x), big, u64(-big), f64(x)"
    with mw.use(native if "f64" in native.capabilities.features else "interpreter"):
        assert printed(capsys, body, "enable f16;") == [
            f"f16(x)=0.1, big=-5000000000, u64(-big)=5000000000, f64(x)={float(np.float32(0.1))}"
        ]


def test_macros_expand_in_values_but_not_in_the_string(native, capsys):
    kernel = mw.Kernel(source('//! print "N={}", N', size="1"), defines={"N": "1 +\n2"}, debug=True)
    kernel(data=np.zeros(1, "f4"))
    assert capsys.readouterr().out == "[0, 0, 0] N=3\n"


def test_a_failed_assertion_gives_its_line_invocation_and_values(gpu):
    kernel = mw.Kernel(source("let limit = 5.5;\n//! assert data[id.x] * 2 < limit"), debug=True)
    kernel(data=np.float32([0, 1, 2, 2]))
    with pytest.raises(mw.KernelAssertionError) as caught:
        kernel(data=np.arange(4000, dtype="f4"))
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, mw.DispatchError)
    assert (error.line, error.invocation) == (5, (3, 0, 0))
    assert "with data[id.x] * 2 = 6.0, data[id.x] = 3.0, id.x = 3, limit = 5.5" in str(error)
    assert "3997 times" in str(error)
    kernel(data=np.float32([0, 1, 2, 2]))


def test_an_assertion_with_a_message_does_not_repeat_side_effects(gpu):
    helpers = "fn bump() -> f32 { data[0] += 1; return data[0]; } fn twice(v: f32) -> f32 { return 2 * v; }"
    body = '//! assert bump() < twice(x), "lane {}", id.x'
    data = gpu.create_buffer(np.float32([0.25]))
    with pytest.raises(mw.KernelAssertionError, match=r"with twice\(x\) = 0.5, x = 0.25: lane 0\."):
        mw.Kernel(source(body, helpers, size="1"), debug=True)(data=data)
    assert gpu.read_buffer(data)[0] == 1.25


def test_output_is_bounded_and_does_not_crowd_out_an_assertion(gpu, capsys):
    count = 300_000
    kernel = mw.Kernel(source(f"//! print x\n//! assert id.x != {count - 1}", size="32"), debug=True)
    with pytest.raises(mw.KernelAssertionError) as caught:
        kernel(data=np.zeros(count, "f4"))
    assert caught.value.invocation == (count - 1, 0, 0)
    *lines, last = capsys.readouterr().out.splitlines()
    assert len(lines) == MAX_PRINTED_LINES
    assert f"{count - MAX_PRINTED_LINES} of {count} printed lines were dropped" in last


def test_without_debug_the_comments_do_nothing(native, capsys):
    kernel = mw.Kernel(source("//! print no such thing\n//! assert false"))
    kernel(data=np.zeros(4, "f4"))
    assert capsys.readouterr().out == ""


def test_the_log_is_hidden_and_the_kernel_pickles(native, capsys):
    kernel = pickle.loads(pickle.dumps(mw.Kernel(source("//! print x", size="1"), debug=True)))
    assert list(kernel.info.bindings) == ["data"]
    data = native.create_buffer(np.float32([7]))
    kernel(data=data)
    kernel(data=data)
    assert capsys.readouterr().out == "[0, 0, 0] x=7.0\n" * 2


def test_a_replay_prints_and_asserts(gpu, capsys):
    kernel = mw.Kernel(source("//! print x\n//! assert x < 2\ndata[0] += 1;", size="1"), debug=True)
    data = gpu.create_buffer(np.zeros(1, "f4"))
    with mw.capture() as graph:
        kernel(data=data)
    assert capsys.readouterr().out == ""
    with pytest.raises(mw.KernelAssertionError, match=r"x = 2\.0"):
        graph.replay(5)
    assert capsys.readouterr().out.splitlines() == [f"[0, 0, 0] x={n}.0" for n in range(3)]


def test_a_folded_grid_reports_true_invocations(native, capsys):
    body = "if id.x % 35000 == 1 {\n//! print id.x\n}"
    mw.Kernel(source(body, size="1"), debug=True)(data=np.zeros(70_002, "f4"))
    assert capsys.readouterr().out.splitlines() == [f"[{n}, 0, 0] id.x={n}" for n in (1, 35001, 70001)]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('//! print "{} {}", x', "more fields"),
        ('//! print "x", x', "fewer fields"),
        ('//! print "{:d}", x', "bad format string"),
        ('//! print "{", x', "bad format string"),
        ('//! print "{}" x', "expected `,`"),
        ("//! print missing", "missing"),
        ("//! print &data", "cannot be printed"),
        ("//! print array<f32, 999>()", "limit of 256"),
        ("//! print", "write `//! print"),
        ("//! assert x <", "expected an expression"),
        ("//! assert id > vec3u()", r"all\(\.\.\.\)"),
        ("let y = 1 + //! print x\n 2;", "between a function's statements"),
        ("loop { continuing { break if true; //! print x\n } }", "between a function's statements"),
    ],
)
def test_a_faulty_comment_is_an_error_at_its_line(native, body, words):
    with pytest.raises(mw.CompileError, match=words) as caught:
        mw.Kernel(source(body), debug=True)
    assert caught.value.line == 4
