"""NumPy's functions on tensors: on the device where there is a counterpart, and never wrong where not."""

import numpy as np
import pytest

import metalwgsl as mw
from tests.tensor.comparing import assert_equal, sample

pytestmark = pytest.mark.filterwarnings("error::metalwgsl.GpuWarning")


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.concatenate([x, x], 1),
        lambda x: np.sum(x, 0, np.float32),
        lambda x: np.var(x, 0, None, None, 1) // 1,
        lambda x: np.clip(x, a_min=20, a_max=50),
        lambda x: np.where(x > 50, x, 0),
        lambda x: np.linalg.norm(x, 1, 0),
        lambda x: np.linalg.trace(x),
        lambda x: np.add.reduce(x),
        lambda x: np.subtract.outer(x, x),
        lambda x: np.zeros_like(x, order="F"),
        lambda x: np.subtract(x, 50, out=x * 0, where=x > 50),
        lambda x: np.lib.stride_tricks.sliding_window_view(x, 2, axis=1),
    ],
)
def test_a_function_that_has_a_counterpart_stays_on_the_device(interpreter, call):
    values = sample((2, 3))
    assert_equal(call(mw.asarray(values)), np.asarray(call(values)))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.unwrap(x),
        lambda x: np.block([[x, x]]),
        lambda x: np.sum(x, where=x > 50),
        lambda x: np.pad(x, 1, "maximum"),
        lambda x: np.spacing(x),
        lambda x: np.add.reduceat(x, [0, 1]),
    ],
)
def test_any_other_runs_on_the_host_with_one_warning(interpreter, call):
    values = sample((2, 3))
    with pytest.warns(mw.GpuWarning, match="copied to the host") as caught:
        result = call(mw.asarray(values))
    assert [warning.filename for warning in caught] == [__file__]
    np.testing.assert_array_equal(result, call(values), strict=True)


def test_a_dtype_that_the_adapter_lacks_falls_back_to_the_host(featureless):
    with pytest.warns(mw.GpuWarning, match="f64"):
        assert np.allclose(mw.ones(3), np.ones(3))


def test_what_the_host_changes_is_written_back_to_the_tensor(interpreter):
    x = mw.asarray([12, 18, 7])
    with pytest.warns(mw.GpuWarning):
        np.gcd.at(x[1:], [0], 12)
    with pytest.warns(mw.GpuWarning):
        assert np.lcm(x, 2, out=x, where=[True, False, True]) is x
    assert x.tolist() == [12, 6, 14]


def test_a_view_of_the_hosts_copy_cannot_be_written_to(interpreter):
    with pytest.warns(mw.GpuWarning):
        view = np.trim_zeros(mw.arange(4))
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 5


def test_a_function_that_changes_an_array_changes_that_array(interpreter):
    host, x = np.zeros((2, 2), np.float32), mw.zeros((2, 2))
    with pytest.warns(mw.GpuWarning, match="writes to a NumPy array"):
        np.copyto(host, x + 3)
    np.copyto(x, host, where=np.eye(2, dtype=bool))
    np.fill_diagonal(x[::-1], 1)
    assert (host.tolist(), x.tolist()) == ([[3, 3], [3, 3]], [[3, 1], [1, 3]])
