"""Other subgroup sizes, other orders, and letting findings pass."""

import logging

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.backends.interpreter.ordering import ORDERS
from metalwgsl.testing import sanitize
from tests.sources import shader
from tests.testing.quick_check import check, doubled, elementwise, mismatch

LANES = elementwise("y[i] = x[i] + subgroupExclusiveAdd(1u);", "u32")
TICKETS = shader("y[i] = atomicAdd(&next, 1u);", "y: array<u32>", "next: atomic<u32>", size=4)


def test_a_kernel_can_be_meant_for_one_subgroup_size():
    options = {"reference": lambda x, n: x + np.arange(n) % 32, "backends": "interpreter"}
    failure = mismatch(LANES, **options)
    assert failure.kind == "subgroup-size"
    assert "right with  subgroups of" in str(failure)
    check(LANES, **options, subgroup_sizes=[32])


def test_without_a_reference_a_result_may_follow_the_subgroup_size(caplog):
    with caplog.at_level(logging.INFO, "metalwgsl.testing"):
        check(LANES)
    assert "`y` changes with the subgroup size" in caplog.text


def test_without_a_reference_a_result_may_follow_the_order_only_if_the_user_says_so():
    options = {"sizes": {"n": 4}, "backends": "interpreter"}
    failure = mismatch(TICKETS, **options)
    assert failure.kind == "order"
    with pytest.raises(AssertionError):
        exec(failure.snippet, {})
    check(TICKETS, **options, repeatable=False)
    check(TICKETS, **options, ignore="order")


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("first behind", [7, 4, 5, 6, 3, 0, 1, 2]),
        ("last ahead", [5, 6, 7, 4, 1, 2, 3, 0]),
        ("half ahead", [0, 2, 1, 3, 4, 6, 5, 7]),
    ],
)
def test_an_interpreter_runs_in_the_order_that_it_is_named_for(order, expected):
    tickets = np.zeros(8, np.uint32)
    mw.Kernel(TICKETS, backend=mw.init("interpreter", order))(y=tickets, next=np.zeros((), np.uint32))
    assert tickets.tolist() == expected


@pytest.mark.parametrize("order", [str(order) for order in ORDERS])
def test_barriers_in_loops_and_calls_hold_in_every_order(order):
    head = """var<workgroup> tile: array<u32, 12>;
        fn turn(lane: u32) { let next = tile[(lane + 1) % 12]; workgroupBarrier(); tile[lane] = next; }"""
    body = """tile[i % 12] = subgroupAdd(1u) * i;
        for (var k = 0u; k <= i / 12; k++) { workgroupBarrier(); turn(i % 12); }
        y[i] = tile[i % 12];"""
    gpu, result = mw.init("interpreter", f"subgroups of 4, {order}"), np.zeros(36, np.uint32)
    mw.Kernel(shader(body, "y: array<u32>", size=12, head=head), backend=gpu)(y=result)
    rows = np.arange(36).reshape(3, 12) * 4
    assert result.reshape(3, 12).tolist() == [np.roll(row, -1 - k).tolist() for k, row in enumerate(rows)]


def test_a_kernel_that_waits_for_earlier_workgroups_is_not_failed(monkeypatch, caplog):
    monkeypatch.setattr("metalwgsl.testing.checking.interpreters.WAITING_SECONDS", 0.1)
    body = "atomicStore(&y[i], 1u); if i > 0 { while atomicLoad(&y[0]) == 0 {} }"
    with caplog.at_level(logging.INFO, "metalwgsl.testing"):
        check(shader(body, "y: array<atomic<u32>>"), sizes={"n": 2}, backends="interpreter", max_examples=6)
    assert "wait for each other" in caplog.text


def test_a_nan_that_the_reference_gives_too_is_no_failure():
    check(elementwise("y[i] = sqrt(x[i]) + x[i] / x[i];"), lambda x: np.sqrt(x) + x / x, max_examples=12)


def test_a_device_that_happens_to_be_right_does_not_excuse_the_kernel(monkeypatch):
    """Launches on the device are made to mend their own result."""
    monkeypatch.setattr(mw.Kernel, "__call__", lambda _, grid, x, y: np.multiply(x, 2, out=y))
    source = elementwise("y[i] = 3 * x[i];")
    assert mismatch(source, doubled).kind == "interpreter"
    check(source, doubled, ignore=["interpreter"], max_examples=3)


def test_the_interpreter_may_round_to_the_other_side_of_a_jump(monkeypatch):
    monkeypatch.setattr(mw.Kernel, "__call__", lambda _, grid, x, y: np.copyto(y, x >= 1))
    source = shader("y[i] = u32(x[i] * 0.9999999 >= 1);", "read x: array<f32>", "y: array<u32>")
    check(source, lambda x: x >= 1, max_examples=3)


class TestIgnoring:
    SOURCE = elementwise("y[i] = 2 * x[i];\ny[i] += 0 * x[i + 1];\nflag = 1;").replace(
        "@compute", "var<workgroup> flag: u32; @compute"
    )

    def kinds(self, *ignore):
        x = np.ones(2, np.float32)
        return [(f.kind, f.line) for f in sanitize(mw.Kernel(self.SOURCE), x=x, y=x.copy(), ignore=ignore)]

    def test_by_kind_or_by_line(self):
        assert self.kinds() == [("out-of-bounds", 6), ("race", 7)]
        assert (
            self.kinds("race")
            == self.kinds("race:7")
            == self.kinds("race:<source>:7")
            == [("out-of-bounds", 6)]
        )
        assert self.kinds("race:6", "race:other.wgsl:7", "out-of-bounds:6") == [("race", 7)]

    def test_the_other_checks_still_count(self):
        options = {"ignore": ["out-of-bounds", "race:7"], "backends": "interpreter", "max_examples": 5}
        check(self.SOURCE, doubled, **options)
        assert mismatch(self.SOURCE, lambda x: x, **options).kind == "reference"

    def test_the_message_says_how_and_the_script_ignores_the_same(self):
        failure = mismatch(self.SOURCE, ignore="out-of-bounds")
        assert 'ignore=["race:7"]' in str(failure)
        exec(failure.snippet.replace("flag = 1;", ""), {})

    def test_a_binding_can_be_called_ignore(self):
        kernel = mw.Kernel(shader("ignore = 1;", "ignore: u32", size=2))
        assert len(sanitize(kernel, 2, ignore=np.zeros((), np.uint32))) == 1
        assert sanitize(kernel, 2, ["race"], ignore=np.zeros((), np.uint32)) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": ["races"]}, "Did you mean `race`"),
        ({"ignore": ["race:x"]}, "a kind and a line"),
        ({"ignore": [42]}, "a kind and a line"),
        ({"ignore": "nontermination"}, "cannot be ignored"),
        ({"ignore": "order:3"}, "has no line"),
        ({"subgroup_sizes": []}, "one or more of"),
        ({"subgroup_sizes": 48}, "one or more of"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        check(LANES, **options)
