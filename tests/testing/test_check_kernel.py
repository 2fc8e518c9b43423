"""What `check_kernel` passes, fails and refuses."""

import itertools

import numpy as np
import pytest
from hypothesis import assume
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import metalwgsl as mw
from metalwgsl.testing import KernelMismatch, check_kernel, kernel_inputs, numbers
from tests.sources import DOUBLE, shader
from tests.subprocesses import run_python
from tests.testing.quick_check import check, doubled, elementwise, mismatch

SERIAL_SUM = shader(
    "var sum = 0.0; for (var k = arrayLength(&x); k > 0; k--) { sum += x[k - 1]; } total = sum;",
    "read x: array<f32>",
    "total: f32",
)
POSITIVES = elementwise("if x[i] > 0 { y[i] = x[i]; }")


def test_a_correct_kernel_passes_on_every_backend(gpu):
    lengths = []
    check_kernel(mw.Kernel(DOUBLE), lambda x: lengths.append(len(x)) or {"y": x * 2}, max_examples=50)
    assert len(lengths) == 50
    assert {1, 31, 32, 33, 63, 64, 65, 127, 128, 129, 513} <= set(lengths)


def test_a_seed_repeats_its_examples():
    def seen(seed):
        inputs = []
        check(DOUBLE, lambda x: inputs.append(x.tobytes()) or x * 2, seed=seed)
        return inputs

    assert seen(1) == seen(1) != seen(2)


@pytest.mark.parametrize(
    ("condition", "shortest"),
    [("i >= 100", 101), ("n % 64 == 0", 64), ("n > 20 && n % 4 == 3", 23), ("n % 7 == 5 && n > 64", 68)],
)
def test_a_bug_of_length_shrinks_to_the_shortest(condition, shortest):
    source = elementwise(f"let n = arrayLength(&x); y[i] = 2 * x[i] + f32({condition});")
    assert len(mismatch(source, doubled, max_examples=100).inputs["x"]) == shortest


def test_a_bug_of_value_shrinks_to_that_value():
    (value,) = mismatch(elementwise("y[i] = 2 * max(x[i], -90);"), doubled, max_examples=100).inputs["x"]
    assert -100 <= value < -90


def test_a_lone_integer_shrinks_to_the_least():
    source = shader("y = min(k, 37);", "uniform k: u32", "y: u32")
    assert mismatch(source, lambda k: k, grid=1).inputs["k"] == 38


@pytest.mark.parametrize(
    "inputs",
    [
        {"x": arrays(np.float32, st.integers(1, 40), elements=st.floats(1, 2, width=32))},
        {"x": lambda n: st.just(np.ones(n))},
        kernel_inputs(mw.Kernel(DOUBLE, backend="interpreter")).filter(lambda inputs: inputs["x"].all()),
    ],
    ids=["one binding", "from a function", "all bindings"],
)
def test_a_strategy_of_the_users_shrinks_too(inputs):
    failure = mismatch(elementwise("y[i] = 2 * x[i] + f32(i >= 11);"), doubled, inputs=inputs)
    assert len(failure.inputs["x"]) == 12


def test_a_shared_strategy_keeps_its_sizes():
    strategy = kernel_inputs(mw.Kernel(DOUBLE), {"x": "h, w", "y": "h, w"})
    failure = mismatch(DOUBLE, lambda x: x[::-1] * 2, inputs=strategy, grid="h * w")
    assert failure.inputs["x"].shape == (2, 1)


def test_a_reference_can_assume():
    source = elementwise("y[i] = 2 * x[i] + f32(arrayLength(&x) % 2);")
    check(source, lambda x: assume(len(x) % 2 == 0) and x * 2)
    assert len(mismatch(source, lambda x: assume(len(x) > 3) and x * 2).inputs["x"]) == 5


def test_empty_arrays_are_tried_if_the_size_allows():
    lengths = []
    check(DOUBLE, lambda x: lengths.append(len(x)) or x * 2, sizes={"n": range(3)})
    assert set(lengths) == {0, 1, 2}


class TestTolerances:
    def test_a_sum_in_another_order_passes_even_where_it_cancels(self):
        def cancelling(n, rng):
            half = rng.uniform(0, 1e4, n)
            return np.concatenate([half, -rng.permutation(half)])

        options = {"inputs": {"x": cancelling}, "grid": 1, "sanitize": False}
        check(SERIAL_SUM, lambda x: x.sum(dtype=np.float64), **options)
        assert "differs" in str(mismatch(SERIAL_SUM, lambda x: x.sum(dtype=np.float64), atol=1e-5, **options))

    def test_an_error_of_three_in_ten_thousand_fails_unless_it_is_allowed(self):
        source = elementwise("y[i] = 2.0006 * x[i];")
        assert "ULPs" in str(mismatch(source, doubled))
        check(source, doubled, rtol=1e-3)

    def test_exact_mode_allows_no_error(self):
        check(SERIAL_SUM, lambda x: x.sum(), exact=True, grid=1, sanitize=False)
        assert " 1 ULPs" in str(mismatch(elementwise("y[i] = 2.0000002 * x[i];"), doubled, exact=True))

    def test_a_jump_in_the_reference_does_not_excuse_a_wrong_tie(self):
        failure = mismatch(elementwise("y[i] = ceil(x[i]) - 1;"), lambda x: np.floor(x))
        assert failure.inputs["x"][0] % 1 == 0

    def test_integers_match_exactly_and_the_reference_wraps(self):
        check(
            elementwise("y[i] = x[i] * 3;", "u32"),
            lambda x: {"y": [int(each) * 3**41 // 3**40 for each in x]},
        )
        failure = mismatch(elementwise("y[i] = u32(f32(x[i] / 2));", "u32"), lambda x: x // 2)
        assert failure.inputs["x"].tolist()[0] > 2**25

    def test_nan_matches_only_nan(self):
        check(elementwise("y[i] = x[i];"), lambda x: x, special_floats=True)
        source = elementwise("y[i] = select(x[i], 0.0, (bitcast<u32>(x[i]) << 1) > 0xff000000);")
        failure = mismatch(source, lambda x: x, special_floats=True)
        assert np.isnan(failure.inputs["x"]).all()

    def test_half_floats_have_wider_ones(self):
        source = "enable f16;" + elementwise("y[i] = x[i] / 3 * x[i] + 0.1;", "f16")
        check(source, lambda x: x.astype(np.float64) ** 2 / 3 + 0.1)
        mismatch(source, lambda x: x.astype(np.float64) ** 2 / 3 + 0.11)

    def test_results_too_small_for_the_default_draw_a_warning(self):
        with pytest.warns(mw.GpuWarning, match="would let a wrong kernel pass"):
            check(elementwise("y[i] = 0;"), lambda x: x * 1e-9)


class TestUnwrittenOutputs:
    def test_a_gap_fails_with_no_reference_and_no_sanitizer(self):
        assert "left unwritten in 1 of 1" in str(mismatch(POSITIVES, sanitize=False))

    def test_a_gap_fails_even_if_it_happens_to_hold_the_answer(self):
        assert "unwritten" in str(mismatch(POSITIVES, lambda x: np.maximum(x, 0), inputs={"y": 0}))

    def test_the_reference_can_say_so(self):
        check(POSITIVES, lambda x, y: {"y": np.where(x > 0, x, y)})
        check(POSITIVES, lambda x: {"y": np.ma.masked_less_equal(x, 0)})
        mismatch(POSITIVES, lambda x, y: {"y": np.where(x >= 0, x, y)})

    def test_the_user_can_allow_it_and_the_output_then_starts_at_zero(self):
        check(POSITIVES, lambda x: np.maximum(x, 0), allow_unwritten=["y"])
        mismatch(POSITIVES, lambda x: np.abs(x), allow_unwritten=True)

    def test_writing_the_value_that_was_there_is_writing(self):
        check(elementwise("y[i] = 0;"), inputs={"y": 0})

    def test_a_forgotten_field_is_found_but_not_padding(self):
        source = shader("y[i].a = 1;", "y: array<Pair>", head="struct Pair { a: u32, _pad: u32, b: vec2f }")
        assert "`y.b` was left unwritten" in str(mismatch(source))
        check(source, allow_unwritten="y.b")


class TestWithoutAReference:
    SUBGROUP_SIZE = shader("y[i] = size;", "y: array<u32>").replace(
        "vec3u)", "vec3u, @builtin(subgroup_size) size: u32)"
    )

    def test_backends_must_agree(self):
        check(SERIAL_SUM, backends=["wgpu", mw.init("interpreter")], grid=1, sanitize=False)
        backends = ["interpreter", mw.init("interpreter", "subgroups of 4")]
        failure = mismatch(self.SUBGROUP_SIZE, backends=backends)
        assert "differs from its value on NumPy interpreter" in str(failure)
        assert "subgroups of 4" in str(failure)

    def test_a_second_run_must_give_the_same(self, monkeypatch):
        """No driver here is reliably unreliable, so launches are made to drift."""
        launch, runs = mw.Kernel.__call__, itertools.count()

        def drifting(kernel, grid, **arguments):
            launch(kernel, grid, **arguments)
            arguments["y"][-1] += next(runs)

        monkeypatch.setattr(mw.Kernel, "__call__", drifting)
        assert "changes from one run to the next" in str(mismatch(DOUBLE))
        check(DOUBLE, repeatable=False)

    def test_the_sanitizers_findings_are_kept(self):
        source = elementwise("y[0] = x[i];")
        assert [finding.kind for finding in mismatch(source, allow_unwritten=True).findings] == ["race"]
        check(source, allow_unwritten=True, sanitize=False, sizes={"n": range(1, 9)})

    def test_a_false_assertion_in_the_kernel_is_a_failure(self):
        kernel = mw.Kernel(elementwise("\n//! assert i < 5\ny[i] = x[i];"), debug=True)
        failure = mismatch(kernel)
        assert len(failure.inputs["x"]) == 6
        assert "assertion `i < 5` failed" in str(failure)


class TestHangs:
    ENDLESS = elementwise("var k = 1u; while k != 0 && i == 2 { k += 2; } y[i] = f32(k) + x[i];")

    def test_the_sanitizer_stops_an_endless_loop_before_a_gpu_meets_it(self, monkeypatch):
        monkeypatch.setattr(mw.Kernel, "__call__", None)
        failure = mismatch(self.ENDLESS, sizes={"n": 3})
        assert [finding.kind for finding in failure.findings] == ["nontermination"]

    def test_a_timeout_is_a_failure_and_leaves_the_interpreter_free(self):
        options = {"backends": "interpreter", "sanitize": False, "timeout": 0.5}
        assert "timed out" in str(mismatch(self.ENDLESS, **options))
        mw.init("interpreter").synchronize(timeout=5)

    def test_a_busy_device_is_not_blamed_on_the_next_kernel(self, monkeypatch):
        def busy(timeout=None):
            raise TimeoutError

        monkeypatch.setattr(mw.init(), "synchronize", busy)
        with pytest.raises(mw.DispatchError, match="still busy with earlier work"):
            check(DOUBLE)

    def test_a_lost_device_is_a_failure_and_is_not_used_again(self, monkeypatch):
        launches = []

        def losing(kernel, grid, **arguments):
            launches.append(grid)
            raise mw.DeviceLostError("It was lost.")

        monkeypatch.setattr(mw.Kernel, "__call__", losing)
        assert "It was lost." in str(mismatch(DOUBLE))
        assert launches == [1]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"reference": lambda x: None}, mw.BindingError, 'returned None.*"y": '),
        ({"reference": lambda x: [0, *x]}, mw.ShapeError, r"shape \(2,\) for `y`"),
        ({"reference": lambda x: {}}, mw.BindingError, "nothing to compare"),
        ({"reference": lambda x: {"y": None}}, mw.DTypeError, "NoneType"),
        ({"reference": lambda x: {"y": x * 2, "z": x}}, mw.BindingError, "no binding `z`"),
        ({"reference": lambda x: {"x": x}}, mw.BindingError, "cannot write"),
        ({"reference": lambda x: {"y": x[1:] * 2}}, mw.ShapeError, r"shape \(0,\) for `y`"),
        ({"reference": lambda x: {"y": 2 * x[0]}}, mw.ShapeError, r"shape \(\) for `y`"),
        ({"reference": lambda x: np.ma.masked_all(x.shape)}, mw.BindingError, "masked every element"),
        ({"reference": lambda a: a}, mw.BindingError, "takes `a`.*x, y, n"),
        ({"reference": {"y": 1}}, mw.BindingError, "must be a function"),
        ({"reference": lambda x: 1 / 0}, ZeroDivisionError, "While testing `main` with n = 1"),
        ({"reference": lambda x: 2 * x.T, "inputs": {"x": "2, 3", "y": "2, 3"}}, mw.ShapeError, r"\(3, 2\)"),
        ({"grid": "m"}, mw.ShapeError, "names `m`"),
        ({"grid": lambda x: len(x) / 2}, mw.DispatchError, "A grid is"),
        ({"grid": lambda x: None}, mw.DispatchError, "returned None"),
        ({"backends": []}, mw.InitError, "run nowhere"),
        ({"backends": ["cuda"]}, mw.InitError, "no backend 'cuda'"),
        ({"max_examples": 0}, ValueError, "1 or more"),
        ({"atol": np.nan}, ValueError, "finite"),
        ({"allow_unwritten": ["z"]}, mw.BindingError, "no binding `z`"),
    ],
)
def test_a_mistake_in_the_test_is_an_error_and_not_a_verdict(options, error, message):
    with pytest.raises(error, match=message) as caught:
        check(DOUBLE, **options)
    assert not isinstance(caught.value, KernelMismatch)


def test_other_refusals():
    with pytest.raises(mw.DTypeError, match=r"returned 0\.5 for `y`"):
        check(elementwise("y[i] = x[i] / 2;", "u32"), lambda x: x / 2)
    with pytest.raises(mw.DispatchError, match=r'explicit grid.*grid="width, height"'):
        check(shader("y[i] = 1;", "y: array<u32>", size="8, 8"))
    with pytest.raises(mw.DispatchError, match="takes a Kernel first"):
        check_kernel("double.wgsl")
    with pytest.raises(mw.ShapeError, match="finite"):
        numbers(low=np.inf)


def test_a_reference_that_changes_its_arguments_does_not_change_the_kernels():
    def in_place(x):
        x *= 2
        return {"y": x}

    check(DOUBLE, in_place)


def test_without_hypothesis_the_sanitizer_works_and_the_rest_names_the_extra():
    run_python("""
        import sys
        sys.modules["hypothesis"] = None
        from metalwgsl.testing import KernelMismatch, check_kernel, kernel_inputs, numbers, sanitize
        kernel = mw.Kernel(INCREMENT, backend="interpreter")
        assert sanitize(kernel, y=np.zeros(3, np.uint32)) == []
        for function in (check_kernel, kernel_inputs):
            with pytest.raises(ImportError, match=r"metalwgsl\\[testing\\]"):
                function(kernel)
    """)
