# ruff: noqa: E501
"""`import metalwgsl as np` has NumPy's other arguments and names. Each line is evaluated with both."""

import io
import pickle
from collections import deque

import numpy as np
import pytest

import metalwgsl as mw
from tests.tensor.comparing import assert_equal, assert_same_results

pytestmark = pytest.mark.filterwarnings("error::metalwgsl.GpuWarning")

ARRAYS = {"m": np.float32([[3, -1, 0], [2, 8, -4]]), "i": np.int32([12, 18, 7])}
WITH_NO_DOWNLOAD = """
    np.linspace(start=0, stop=1, num=3), np.arange(start=1, stop=4), np.tile(m, reps=2), np.clip(m, a_min=0, a_max=None)
    np.zeros(2, order="F"), np.array(m, order="C", subok=True), np.median(m, overwrite_input=True), np.sum(a=m)
    np.divide(1, m, out=np.ones_like(m), where=m != 0), np.add(m, 1, m.copy()), np.multiply(i, 0.5, dtype=np.float32)
    np.dot(m, m.T, out=np.zeros((2, 2), np.float32)), np.fmax(m, 0, out=m.copy()), np.linalg.solve(a=m[:, 1:], b=m[:, 0])
    np.full((2, 3), [1, 2, 3]), np.full_like(m, m[0]), m.flatten("F"), m.reshape(3, 2, order="F"), np.asanyarray(m)
    np.lib.stride_tricks.sliding_window_view(m.T, (2, 2)), m.T.flat[1:4], list(m.T.flat), len(m.flat)
    m.item(4), m.item(1, 2), m.item((0, 1)), {i[1]: 5}[18], len({*(i % 2)}), list(m.T.tobytes())
    [np.shares_memory(m[:, ::2], other) for other in (m[::-1, 1], m.T[2], m[1, 0, ...], m.copy(), [1])], np.may_share_memory(m, m[0])
    m[np.zeros(0, bool)], m[np.zeros((2, 0), bool)], m[1, np.zeros(0, bool)]
    np.diag_indices(2), np.fromiter(range(3), int), np.kaiser(4, 2), np.eye(N=2, M=3), np.loadtxt(io.StringIO("1 2"))
    np.array([["1", "2.5"]], float), np.mean(deque([0.5, i[0]])), np.logspace(0, 2, 3, dtype=int), np.geomspace(-1, -4, 3)
    m.sum(0, float), np.mean(m, 1, np.float32, None, True), np.max(m, 0, np.zeros(3, np.float32)), m.std(0, None, None, 1), np.var(m, 1, float)
    np.ptp(m, 0, m[0].copy()), m.cumsum(0, out=m.copy()), np.add.accumulate(i, out=i.copy()), m.copy(order="F"), m.astype(int, order="C")
    m.flat == 8, m.T.flat != 0, m.transpose(np.argsort([5, 4])), np.choose(i > 9, [i, -i]), np.finfo(m.dtype).precision + 0.5
    [np.shares_memory(m, view.ravel()) for view in (m, m[1], m[:, 0], m[0, ::-1])], np.diff(i, 0, prepend=0)
    np.round(np.poly1d([1, 2])(0.123), 2), np.gcd(4, 6) + 1
"""
THROUGH_THE_HOST = [
    "np.block([[m, m]])",
    "np.unwrap(m)",
    "np.gcd(i, 6)",
    "np.lcm.reduce(i)",
    "np.add.reduceat(i, [0, 2])",
    "np.logaddexp.reduce(m)",
    "np.apply_along_axis(lambda row: np.cumsum(row), 1, m)",
    "np.vectorize(lambda value: value if value > 0 else 0.5)(m)",
    "np.polynomial.polynomial.polyval(m, [1, 2])",
    "np.linalg.tensorinv(m[:, 1:], 1)",
    "np.max(m, 1, initial=5)",
    "m.sum(0, where=m > 0)",
    "np.add.reduce(i, initial=5)",
    "np.cov(m, aweights=i)",
    "np.pad(m, 1, 'mean')",
    "np.insert(i, [0, 2], 5)",
]


def evaluate(line, library):
    return eval(
        line,
        {
            "np": library,
            "io": io,
            "deque": deque,
            **{name: library.array(each) for name, each in ARRAYS.items()},
        },
    )


@pytest.mark.parametrize("line", [line.strip() for line in WITH_NO_DOWNLOAD.strip().splitlines()])
def test_numpys_spelling_gives_no_warning(featureless, line):
    with np.errstate(divide="ignore"):
        assert_same_results(evaluate(line, mw), evaluate(line, np))


@pytest.mark.parametrize("line", THROUGH_THE_HOST)
def test_what_the_package_lacks_warns_once_and_gives_a_tensor_that_computes(featureless, line):
    with pytest.warns(mw.GpuWarning, match="copied to the host") as caught:
        result = evaluate(line, mw)
    assert [warning.filename for warning in caught] == ["<string>"]
    assert isinstance(result, mw.Tensor)
    assert_same_results(result + 1, evaluate(line, np) + 1)


def test_a_result_is_64_bit_only_if_that_was_asked_for_or_is_needed(interpreter):
    assert mw.fromiter([1, 2], int).dtype == mw.int32
    assert mw.fromiter([1, 2], mw.int64).dtype == mw.int64
    assert_equal(mw.fromiter([1 << 40], int), np.int64([1 << 40]))
    assert_equal(mw.fromiter([1e300], float), np.float64([1e300]))
    with pytest.warns(mw.GpuWarning):
        assert mw.unwrap(mw.ones(2, mw.float64)).dtype == mw.float64


def test_a_change_on_the_host_reaches_the_tensor(interpreter):
    x = mw.asarray([1, np.nan])
    with pytest.warns(mw.GpuWarning):
        assert mw.nan_to_num(x, copy=False) is x
    assert x.tolist() == [1, 0]


def test_flat_assigns_through_any_view(interpreter):
    x, expected = mw.zeros((2, 3)), np.zeros((2, 3), np.float32)
    for each in x, expected:
        each.flat[::4] += 1
        each.T.flat[1] = 7
    assert_equal(x, expected)


def test_a_single_number_changes_its_type_where_numpys_scalar_would(interpreter):
    counts = mw.asarray([1, 2])
    share = counts.sum()
    share /= 2
    share += counts
    assert share.tolist() == [2.5, 3.5]
    with pytest.raises(mw.DTypeError):
        counts[0] /= 2


@pytest.mark.parametrize(
    "program",
    [
        "t = i.sum(); times = [t]; t += 1; seen = times[0]",
        "t = i.sum(); seen = t; t *= 2",
        "first = i[0]; first -= 1; seen = i",
        "def step(t): t += 1\nseen = i.max(); step(seen)",
    ],
)
def test_changing_a_shared_number_in_place_warns_since_numpy_would_not_change_it(interpreter, program):
    ours, theirs = ({"i": library.array(ARRAYS["i"])} for library in (mw, np))
    exec(program, theirs)
    with pytest.warns(mw.GpuWarning, match=r"t = t \+ dt") as caught:
        exec(program, ours)
    assert [warning.filename for warning in caught] == ["<string>"]
    assert ours["seen"].tolist() != theirs["seen"].tolist()


def test_changing_a_number_in_place_is_quiet_where_nothing_can_be_surprised(interpreter):
    x = mw.asarray([1, 2])
    total, state = x.sum(), {"count": x.max()}
    total += 1
    total += total
    state["count"] += 1
    x[0] += 5
    same = total
    total[...] += 1
    with mw.capture():
        total += 0
    assert (same.item(), state["count"].item(), x.tolist()) == (9, 3, [6, 2])


def test_nditer_refuses_a_write_that_would_be_lost(interpreter):
    (element,) = mw.nditer(mw.ones(1), op_flags=["readwrite"])
    with pytest.raises(ValueError, match="read-only"):
        element[...] = 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("np.triu(m, None)", "triu: `k` is a whole number, but got None"),
        ("np.round(m, 1.5)", "round: `decimals` is a whole number"),
        ("m.var(ddof='1')", "var: `ddof` is a number"),
        ("np.linalg.norm(i, 'fro')", "norm: the order 'fro' is for matrices"),
        ("np.vstack(3)", "vstack: `arrays` is a sequence"),
        ("np.split(m, None)", "`sections` is a whole number or a sequence"),
        ("m.sum(keepdims='no')", "`keepdims` is True or False"),
        ("np.rot90(m, axes=[0])", "two axes"),
        ("np.vander(m)", "takes a vector"),
        ("np.pad(m, [1, 2, 3])", "a pair for each axis"),
        ("np.pad(m, 1, 'edge', constant_values=1)", "needs the mode"),
        ("np.histogram(m, range=[1])", "is a pair"),
        ("np.linalg.pinv(i)", "pinv takes a matrix"),
        ("np.take(i, [0], out=i)", "is not the target's shape"),
    ],
)
def test_a_bad_argument_is_named(interpreter, line, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate(line, mw)


def test_what_is_saved_loads_with_its_dtype(interpreter, tmp_path):
    mw.save(tmp_path / "x.npy", mw.asarray([0.1], mw.float64))
    assert_equal(mw.load(tmp_path / "x.npy"), np.float64([0.1]))
    assert_equal(mw.load(io.BytesIO((tmp_path / "x.npy").read_bytes())), np.float64([0.1]))


def test_text_is_drawn_in_the_order_of_its_indices_and_a_tensor_is_a_seed(interpreter):
    words, by_index, by_text = ["a", "b", "c"], mw.random.default_rng(1), mw.random.default_rng(mw.asarray(1))
    assert by_text.choice(words) == words[by_index.choice(3)]
    chances = [0.5, 0, 0.5]
    assert list(by_text.choice(words, 9, p=chances)) == [words[i] for i in by_index.choice(3, 9, p=chances)]
    assert list(by_text.permutation(np.array(words))) == [words[i] for i in by_index.permutation(3)]


def test_numpys_assertions_take_tensors(interpreter):
    mw.testing.assert_allclose(mw.ones(2), [1, 1])
    with pytest.raises(AssertionError, match="Mismatched elements: 1 / 2"):
        mw.testing.assert_array_equal(mw.arange(2), mw.ones(2))


def test_a_mistake_is_not_taken_to_the_host(interpreter):
    with pytest.raises(TypeError, match="axes"):
        mw.sum(mw.ones(2), axes=0)
    with pytest.raises(mw.DTypeError):
        mw.floor(mw.ones(2, mw.complex64))
    with pytest.raises(TypeError, match="Cannot cast"):
        mw.add(1.5, 0.5, dtype=int)
    with pytest.raises(TypeError, match="unhashable"):
        hash(mw.ones(1))


@pytest.mark.parametrize(
    ("module", "name", "nearest"), [(mw, "linspaec", "linspace"), (mw.linalg, "nrom", "norm")]
)
def test_a_missing_name_suggests_the_nearest(module, name, nearest):
    with pytest.raises(AttributeError, match=f"Did you mean `{nearest}`"):
        getattr(module, name)


def test_functions_pickle_by_name():
    for function in mw.sum, mw.amax, mw.rint, mw.round, mw.linalg.norm, mw.load:
        assert pickle.loads(pickle.dumps(function)) is function
        assert b"tensor" not in pickle.dumps(function), "It names a private module."
