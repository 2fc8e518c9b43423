import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import metalwgsl as mw
from tests.backends.metal.opening import shared_stand_in
from tests.tensor.comparing import computes
from tests.tensor.limited import LARGE_WORKGROUP_MEMORY, SMALL_BINDINGS, WEBGPU_DEFAULTS, limited

NORMS = st.sampled_from([None, "backward", "ortho", "forward"])


def signal(shape, dtype=np.complex64):
    real, imaginary = np.random.default_rng(0).normal(size=(2, *np.atleast_1d(shape)))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def check(name, host, tensor=None, **options):
    """Within a few units in the last place of NumPy's result in double precision, over the whole result."""
    expected = getattr(np.fft, name)(host.astype(np.promote_types(host.dtype, float)), **options)
    found = getattr(mw.fft, name)(mw.asarray(host) if tensor is None else tensor, **options).numpy()
    precision = np.finfo(float if host.dtype in (np.float64, np.complex128) else np.float32)
    assert (found.shape, found.dtype.kind, found.real.dtype) == (
        expected.shape,
        expected.dtype.kind,
        precision.dtype,
    )
    assert np.linalg.norm(found - expected) <= 6 * precision.eps * max(np.linalg.norm(expected), 1)


@pytest.mark.parametrize(("shape", "axis"), [((3, 1001), 1), ((2, 60, 3), 1), ((2, 19), 1), (1 << 13, 0)])
def test_powers_of_two_small_factors_and_primes(gpu, shape, axis):
    check("fft", signal(shape), axis=axis)


def test_real_signals_both_ways(gpu):
    check("rfft2", signal((12, 30), np.float32))
    check("ifft", signal(12, np.float32))
    check("irfft2", signal((12, 16)))


def test_double_precision(gpu):
    if not computes(gpu, mw.float64):
        with pytest.raises(mw.UnsupportedError, match="astype"):
            mw.fft.fft(signal(4, np.float64))
        return
    check("ifft", signal(1200, np.complex128))
    check("rfft", signal((2, 17), np.float64))


@settings(max_examples=40)
@given(
    st.sampled_from(["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]),
    hnp.array_shapes(min_side=2, max_side=20),
    NORMS,
    st.data(),
)
def test_any_length_along_any_axis(interpreter, name, shape, norm, data):
    host = signal(
        shape, np.float32 if name in ("rfft", "ihfft") else data.draw(st.sampled_from(["c8", "f4"]))
    )
    n, axis = data.draw(st.none() | st.integers(1, 40)), data.draw(st.integers(-len(shape), len(shape) - 1))
    check(name, host, n=n, axis=axis, norm=norm)


@given(
    st.sampled_from(["fftn", "ifftn", "rfftn", "irfftn"]),
    hnp.array_shapes(min_side=2, max_side=6),
    NORMS,
    st.data(),
)
def test_any_lengths_over_any_axes(interpreter, name, shape, norm, data):
    axes = data.draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True))
    lengths = data.draw(st.none() | st.tuples(*[st.sampled_from([-1, 1, 4, 7])] * len(axes)))
    check(name, signal(shape, "f4" if name == "rfftn" else "c8"), s=lengths, axes=axes, norm=norm)


@pytest.mark.parametrize(
    ("limits", "shape", "axis"),
    [
        (LARGE_WORKGROUP_MEMORY, (2, 4096), 1),
        (LARGE_WORKGROUP_MEMORY, (512, 9), 0),
        (WEBGPU_DEFAULTS, (1 << 17,), 0),
        (WEBGPU_DEFAULTS, (2, 1031), 1),
        (WEBGPU_DEFAULTS, (3, 1080), 1),
        (SMALL_BINDINGS, (101, 100), 1),
        (SMALL_BINDINGS, (37, 150), 0),
    ],
)
def test_a_gpus_plans_are_clean_under_the_sanitizer(limits, shape, axis):
    with limited(limits):
        check("fft", signal(shape), axis=axis)


@pytest.mark.parametrize("length", [2, 30, 8192])
def test_real_rows_taken_in_pairs_are_clean_under_the_sanitizer(length):
    with limited(WEBGPU_DEFAULTS):
        check("rfft", signal((3, length - 1), np.float32), n=length)
        check("irfft", signal((3, length // 2 + 1)))


def test_views_integers_and_empty_tensors(interpreter):
    host = signal((6, 10))
    for view in (np.s_[1:], np.s_[::-1, 1::2]):
        check("fft2", host[view], mw.asarray(host)[view])
    check("fft", np.arange(6, dtype=np.uint8))
    check("fft", host[:0])
    check("irfft", host[:, :1], n=5)


def test_a_replay_transforms_the_new_signal(interpreter):
    x = mw.zeros(19)
    with mw.capture() as graph:
        spectrum = mw.fft.fft(x)
    x[0] = 2
    graph.replay()
    np.testing.assert_allclose(spectrum.numpy(), 2, atol=1e-5)


@pytest.mark.parametrize("n", [1, 6, 7])
def test_frequencies_and_shifts(interpreter, n):
    for name in ("fftfreq", "rfftfreq"):
        np.testing.assert_allclose(
            getattr(mw.fft, name)(n, d=0.1).numpy(), getattr(np.fft, name)(n, 0.1), rtol=1e-6
        )
    for name in ("fftshift", "ifftshift"):
        for axes in (None, 1):
            host = signal((3, n))
            np.testing.assert_array_equal(
                getattr(mw.fft, name)(host, axes).numpy(), getattr(np.fft, name)(host, axes)
            )


def test_the_metal_backend_transforms():
    with mw.use(shared_stand_in()):
        check("fft", signal((2, 24)))


def test_bad_arguments_are_named(featureless):
    x = mw.asarray(signal((2, 4)))
    for call, message in [
        (lambda: mw.fft.fft(x, n=0), "at least one point"),
        (lambda: mw.fft.fft(x, norm="unit"), "norm"),
        (lambda: mw.fft.rfft(x), "real numbers"),
        (lambda: mw.fft.fftn(x, s=(2,), axes=(0, 1)), "a length for each"),
        (lambda: mw.fft.fft(x, n=1 << 40), "points"),
    ]:
        with pytest.raises(mw.GpuError, match=message):
            call()
