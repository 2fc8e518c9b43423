"""What `kernel_inputs` draws, under a plain `@given`."""

import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import metalwgsl as mw
from metalwgsl.testing import kernel_inputs, numbers
from tests.sources import DOUBLE, shader

EVERY_TYPE = shader(
    "out.items[i].v = m * vec2f(points[i].xy) * scale; out.count = grid[1][2] + u32(bodies[i].inner.k);"
    "atomicAdd(&hits, 1); words[i] = u32(offset);",
    "uniform scale: f32",
    "uniform m: mat2x3f",
    "read points: array<vec3i>",
    "read grid: array<array<u32, 3>, 2>",
    "read bodies: array<Body>",
    "out: List",
    "hits: atomic<i32>",
    "words: array<u32>",
    "uniform offset: i32",
    head="struct Inner { k: i32, h: array<vec2f, 2> } struct Body { p: vec3f, inner: Inner, _pad: u32 }"
    "struct Item { v: vec3f } struct List { count: u32, items: array<Item> }",
)
SIZED = shader(
    "y[i] = x[index[i]] * params.a * f32(params.n);",
    "read x: array<f32>",
    "read index: array<u32>",
    "y: array<f32>",
    "uniform params: Params",
    head="struct Params { n: u32, a: f32 }",
    size=64,
)


def kernel(source):
    return mw.Kernel(source, backend="interpreter")


def drawn(source, *arguments, count=30, **options):
    found = []

    @settings(max_examples=count)
    @given(kernel_inputs(kernel(source), *arguments, **options))
    def collect(inputs):
        found.append(inputs)

    collect()
    return found


def test_every_type_is_drawn_in_a_form_that_the_kernel_takes():
    launch = kernel(EVERY_TYPE)
    for inputs in drawn(EVERY_TYPE, count=12):
        n = len(inputs["points"])
        assert (inputs["points"].shape, inputs["points"].dtype) == ((n, 3), np.int32)
        assert (inputs["m"].shape, inputs["grid"].shape) == ((2, 3), (2, 3))
        assert inputs["bodies"]["inner"]["h"].shape == (n, 2, 2)
        assert (type(inputs["scale"]), type(inputs["offset"])) == (np.float32, int)
        assert not inputs["bodies"]["_pad"].any()
        launch(**inputs)
        assert inputs["hits"] == n
        wanted = inputs["points"][:, :2].astype(np.float32) @ inputs["m"] * inputs["scale"]
        np.testing.assert_allclose(inputs["out"]["items"]["v"], wanted, atol=1e-5 * np.abs(wanted).max())


def test_lengths_are_shared_and_gather_round_the_workgroup_and_subgroup_sizes():
    examples = drawn(DOUBLE, count=300)
    lengths = [len(inputs["x"]) for inputs in examples]
    assert lengths == [len(inputs["y"]) for inputs in examples]
    assert {1, 32, 33, 63, 64, 65} <= set(lengths)
    assert sum(n > 128 for n in lengths) > 30
    values = np.concatenate([inputs["x"] for inputs in examples])
    assert -100 <= values.min() < -90
    assert 90 < values.max() <= 100


def test_special_floats_are_an_option():
    values = np.concatenate([inputs["x"] for inputs in drawn(DOUBLE, special_floats=True)])
    assert np.isnan(values).any()
    assert {np.inf, -np.inf} <= set(values)
    assert ((values != 0) & (np.abs(values) < np.finfo(np.float32).smallest_normal)).any()


def test_exact_mode_draws_small_whole_numbers():
    values = np.concatenate([inputs["x"] for inputs in drawn(DOUBLE, exact=True)])
    assert set(values) == set(range(-4, 5))


def test_integer_arrays_reach_the_ends_of_their_type():
    values = np.concatenate([inputs["index"] for inputs in drawn(SIZED)])
    assert (values.min(), values.max()) == (0, 2**32 - 1)


def test_hypothesis_alone_shrinks_the_length():
    """Some of its versions stop at the next length of the thinned table."""
    shrunk = find(kernel_inputs(kernel(DOUBLE)), lambda inputs: len(inputs["x"]) > 77)
    assert 78 <= len(shrunk["x"]) <= 83


@pytest.mark.parametrize(
    "inputs",
    [
        {"params.n": "n"},
        {"params.n": "len(x)"},
        {"params": {"n": "n"}},
        {"params": "n, 0.5"},
        {"params.n": lambda x: len(x)},
        {"params.n": lambda n: st.just(n)},
        {"params": lambda inputs: {"n": len(inputs["y"])}},
        {"params.n": "n", "x": arrays(np.float32, st.integers(1, 9), elements=st.just(1))},
        {"params.n": "n", "x": [1, 2, 3]},
        st.integers(1, 9).map(lambda n: {"x": np.ones(n), "params": {"n": n, "a": 2}}),
    ],
    ids=range(10),
)
def test_ways_to_tie_a_field_to_the_length(inputs):
    for each in drawn(SIZED, inputs, count=8):
        assert each["params"]["n"] == len(each["x"]) == len(each["index"]) == len(each["y"])


def test_shapes_bounds_and_sizes():
    inputs = {
        "x": numbers("m, k", low=0.25, high=0.5),
        "index": numbers(low=0, high="m * k - 1"),
        "y": "ceil(n / 64)",
        "params.a": lambda params: params["n"] + 0.5,
    }
    examples = drawn(SIZED, inputs, sizes={"k": range(4, 40, 4), "m": [3, 5]})
    for each in examples:
        x, index = each["x"], each["index"]
        assert 0.25 <= x.min() <= x.max() <= 0.5
        assert index.max() < x.size
        assert len(each["y"]) == -(-len(index) // 64)
        assert each["params"]["a"] == each["params"]["n"] + 0.5
    assert {each["x"].shape[0] for each in examples} == {3, 5}
    assert {each["x"].shape[1] % 4 for each in examples} == {0}


def test_a_function_can_draw_with_numpy():
    examples = drawn(SIZED, {"index": lambda n, rng: rng.permutation(n)})
    assert all(sorted(each["index"]) == list(range(len(each["x"]))) for each in examples)
    assert any(list(each["index"]) != sorted(each["index"]) for each in examples)


def test_a_field_of_every_element_and_a_trailing_array_take_rules():
    inputs = {
        "bodies.inner.k": 7,
        "bodies.p": [1, 2, 3],
        "out.items": "2 * n",
        "grid": numbers(low=1, high=2),
    }
    for each in drawn(EVERY_TYPE, inputs, count=5):
        assert set(each["bodies"]["inner"]["k"]) == {7}
        assert (each["bodies"]["p"] == [1, 2, 3]).all()
        assert len(each["out"]["items"]) == 2 * len(each["bodies"])
        assert set(each["grid"].flat) <= {1, 2}


@pytest.mark.parametrize(
    ("inputs", "sizes", "message"),
    [
        ({"xs": 1}, None, "no binding `xs`. Did you mean `x`"),
        ({"params.m": 1}, None, "no field `params.m`.*n, a"),
        ({"params.n": 0.5}, None, "`params.n` got 0.5, which is not a whole"),
        ({"params.n": "n - 2"}, None, "got -1, which is out of range"),
        ({"params.n": "x"}, None, r"Write len\(x\)"),
        ({"params.n": "n +"}, None, "is not a formula"),
        ({"params.n": "open('f')"}, None, "cannot hold"),
        ({"params.n": "1 // (n - 1)"}, None, "fails at n = 1"),
        ({"params.n": lambda length: 1}, None, "takes `length`, which is no binding or size"),
        ({"y": "n / 64"}, None, "Round it with ceil"),
        ({"params": numbers("n")}, None, "takes no shape"),
        ({"index": numbers(low=-1)}, None, "cannot be drawn"),
        ({"x": numbers(low=2, high=1)}, None, "cannot be drawn"),
        ({"x": lambda index: index, "index": lambda x: x}, None, "circle: `x` needs `index` needs `x`"),
        ([1, 2], None, "is a dict by binding name"),
        (st.just([1, 2]), None, "is a dict by binding name"),
        (None, {"n": (1, 100)}, r"such as range\(1, 5000\)"),
        (None, {"n": range(0)}, "The size `n` takes"),
        (None, {"length": 5}, "No input depends on the size `length`"),
    ],
)
def test_a_bad_rule_is_refused_with_the_way_out(inputs, sizes, message):
    with pytest.raises(mw.GpuError, match=message):
        drawn(SIZED, inputs, sizes=sizes)
