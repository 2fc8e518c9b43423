import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.runtime.binding_checks import pack_for
from metalwgsl.tuning.comparison import differences
from tests.sources import shader


def compare(type_, expected, actual, head=""):
    binding = mw.reflect(shader("_ = &y;", f"y: {type_}", head=head)).bindings["y"]
    return differences(*({binding: pack_for(binding, value)[0]} for value in (expected, actual))).get("y")


@pytest.mark.parametrize(
    ("expected", "actual", "message"),
    [
        ([1, 2, 3], [1.00001, 2, 3], None),
        ([1, 1e-9, 3], [1, 2e-7, 3], None),
        ([np.nan, np.inf, 0], [-np.nan, np.inf, -0.0], None),
        ([1, 2, 3], [1, 2.01, 3], "`y[1]` is 2.01, not 2.0"),
        ([1e-20, 2e-20], [1e-20, 3e-20], "`y[1]` is 3e-20, not 2e-20"),
        ([1e30, 1, 1], [1e30, 1, 2], "`y[2]` is 2.0, not 1.0"),
        ([1, 2], [1, np.nan], "`y[1]` is nan, not 2.0"),
        ([np.inf], [-np.inf], "`y[0]` is -inf, not inf"),
        ([1, 2], [1], "`y` is not written, or has another size"),
    ],
)
def test_floats_may_differ_by_rounding_alone(expected, actual, message):
    assert compare("array<f32>", expected, actual) == message


def test_integers_must_be_equal():
    assert compare("u32", 4_000_000_000, 4_000_000_001) == "`y` is 4000000001, not 4000000000"


def test_a_struct_is_compared_field_by_field():
    head = "struct S { n: u32, v: vec3f }"
    expected = [{"n": 1, "v": [1, 2, 3]}]
    assert compare("array<S>", expected, [{"n": 1, "v": [1, 2, 3.00001]}], head) is None
    assert compare("array<S>", expected, [{"n": 1, "v": [1, 2, 4]}], head) == "`y.v[0][2]` is 4.0, not 3.0"
