"""Complex arithmetic against NumPy in double precision."""

import numpy as np
import pytest

import metalwgsl as mw
from tests.tensor.comparing import assert_equal, computes

PARTS = [0.0, -0.0, 1, -1, 0.3, -0.7, 2.5, -30, 1e-3, 1e10, -1e30, np.inf, -np.inf, np.nan]
GRID = [complex(real, imaginary) for real in PARTS for imaginary in PARTS]
GROUPS = ["sqrt exp log log2 log10", "sinh cosh tanh sin cos tan", "asin acos atan asinh acosh atanh"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def noise(shape, seed=0, dtype=np.complex64):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(dtype)


def assert_near(tensor, expected, note=""):
    actual, expected = tensor.numpy(), np.asarray(expected)
    assert (actual.shape, actual.dtype.kind) == (expected.shape, expected.dtype.kind), note
    tolerance = 100 * np.finfo(actual.dtype).eps if actual.dtype.kind in "fc" else 0
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance / 10, err_msg=note)


def check_edges(names, dtype):
    values = np.array(GRID, dtype)
    z = mw.asarray(values)
    for name, result in [(name, getattr(mw, name)(z)) for name in names.split()]:
        expected = getattr(np, name)(values.astype(complex)).astype(dtype)
        for part in np.real, np.imag:
            # Beside a NaN, the standard leaves the sign of the other part open.
            ours, theirs = (
                np.where(np.isnan(expected), abs(each), each)
                for each in map(part, (result.numpy(), expected))
            )
            np.testing.assert_allclose(ours, theirs, rtol=40 * np.finfo(dtype).eps, atol=1e-37, err_msg=name)


@pytest.mark.parametrize("names", GROUPS)
def test_functions_keep_branch_cuts_infinities_and_nan(driver, names):
    check_edges(names, np.complex64)


@pytest.mark.parametrize("names", GROUPS)
def test_functions_in_double_precision(interpreter, names):
    check_edges(names, np.complex128)


def test_expm1_and_log1p_are_accurate_near_zero(native):
    small = noise(50) * np.float32(1e-5)
    exact = small.astype(complex)
    np.testing.assert_allclose(mw.expm1(small).numpy(), exact + exact**2 / 2, rtol=1e-6)
    np.testing.assert_allclose(mw.log1p(small).numpy(), exact - exact**2 / 2, rtol=1e-6)
    assert not mw.signbit(mw.expm1(np.complex64([complex(-0.0, 0)])).real)


@pytest.mark.parametrize("dtype", [mw.complex64, mw.complex128], ids=str)
@pytest.mark.parametrize(
    "compute",
    [
        lambda np, a, b: [
            a + b,
            a - 2j,
            -a * b,
            a / b,
            1 / a,
            a**3,
            a**-2,
            a**b,
            a.conj(),
            abs(a),
            np.sign(a),
        ],
        lambda np, a, b: [
            a == b,
            a != a,
            np.where(a.real > 0, a, 1j),
            np.round(3 * a),
            np.angle(a),
            a.imag * 1j,
        ],
        lambda np, a, b: [
            a.sum(),
            a.mean(0),
            a.prod(1),
            a.var(0),
            a.any(1),
            a @ b.T,
            a.real @ b.T,
            np.vdot(a, b),
        ],
    ],
    ids=["arithmetic", "parts", "reductions"],
)
def test_operations_match_numpy(driver, dtype, compute):
    a, b = noise((3, 5), 0, dtype), noise((3, 5), 1, dtype)
    if not computes(driver, dtype):
        with pytest.raises(mw.UnsupportedError, match="f64"):
            compute(mw, mw.asarray(a), mw.asarray(b))
        return
    results = compute(mw, mw.asarray(a), mw.asarray(b))
    for index, pair in enumerate(zip(results, compute(np, a, b), strict=True)):
        assert_near(*pair, f"result {index}")


def test_the_parts_are_views(gpu):
    z = mw.zeros((2, 3), complex)
    z.T[1:].real = 4
    z.imag[1] = mw.asarray([1, 2, 3])
    z[0, 0] = 5 - 1j
    assert_equal(z, np.complex64([[5 - 1j, 4, 4], [1j, 4 + 2j, 4 + 3j]]))


@pytest.mark.parametrize(
    "mistake",
    [
        lambda z: z < 1,
        mw.max,
        mw.argmin,
        mw.floor,
        mw.softmax,
        lambda z: z.astype(mw.float32),
        lambda z: z.real.fill(1j),
    ],
)
def test_what_has_no_meaning_for_complex_numbers_is_refused(interpreter, mistake):
    with pytest.raises(mw.DTypeError, match=r"complex|j\b"):
        mistake(mw.ones(3, complex))
