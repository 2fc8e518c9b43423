"""Rules of the language, against results worked out from the specification."""

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.backends.interpreter import InterpreterBackend
from metalwgsl.backends.interpreter.executable import BATCH_LANES
from tests.sources import shader


def run(body, count=4, dtype="i32", head="", backend="interpreter", size=None, **options):
    y = np.zeros(count, {"i32": np.int32, "u32": np.uint32, "f32": np.float32}[dtype])
    source = shader(body, f"y: array<{dtype}>", size=size or count, head=head)
    mw.Kernel(source, backend=backend, **options)(count, y=y)
    return y.tolist()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("(zero - 7) / 2", -3),
        ("(zero - 7) % 2", -1),
        ("7 / zero", 7),
        ("7 % zero", 0),
        ("lowest / (zero - 1)", -(2**31)),
        ("lowest % (zero - 1)", 0),
        ("lowest - 1", 2**31 - 1),
        ("abs(lowest)", -(2**31)),
        ("1 << u32(zero + 33)", 2),
        ("lowest >> u32(zero + 31)", -1),
        ("i32(f32(zero) + 3e9)", 2147483520),
        ("i32(f32(zero) - 3e9)", -(2**31)),
        ("i32(u32(f32(zero) - 1.5))", 0),
        ("i32(u32(f32(zero) + 1e10))", -256),
        ("i32(f16(zero) + 65504h)", 65504),
        ("i32(f16(zero + 2049))", 2048),
        ("i32((i64(lowest) * 4) >> 4)", -(2**29)),
        ("i32(bitcast<u32>(vec2h(f16(zero), 1)))", 0x3C000000),
        ("i32(bitcast<vec2h>(zero + 0x4000).x)", 2),
        ("i32(round(f32(zero) + 2.5))", 2),
        ("i32((f32(zero) - 5.5) % 2 * 2)", -3),
    ],
)
def test_overflow_shifts_conversion_and_division_by_zero(expression, expected):
    body = f"let zero = y[i]; let lowest = zero + -2147483648; y[i] = {expression};"
    assert run(body, 2, head="enable f16;") == [expected] * 2


def test_operands_and_assignments_are_evaluated_left_to_right():
    head = "var<private> n = 0; fn next() -> i32 { n++; return n; }"
    assert run("y[i] = n * 100 + next() * 10 + n;", 1, head=head) == [11]
    assert run("n = 5; n += next(); y[i] = n;", 1, head=head) == [11]
    assert run("var a: array<i32, 3>; a[next()] = next(); y[i] = a[1];", 1, head=head) == [2]


def test_a_value_that_was_loaded_does_not_follow_its_variable():
    body = """var a = array(1, 2); a[0] = i32(i);
        let copy = a; let first = a[0]; a[0] = 9; y[i] = copy[0] + first;"""
    assert run(body) == [0, 2, 4, 6]


def test_out_of_bounds_reads_give_zero_and_writes_vanish():
    assert run("var a = array(5, 6); a[i + 1] = 7; y[i] = a[i]; y[i + 4] = 9;") == [5, 6, 0, 0]


def test_an_empty_array_can_be_indexed():
    y = np.ones(2, np.float32)
    source = shader("y[i] = x[i] + f32(arrayLength(&x));", "read x: array<f32>", "y: array<f32>")
    mw.Kernel(source, backend="interpreter")(x=np.zeros(0, np.float32), y=y)
    assert y.tolist() == [0, 0]


def test_pointers_reach_into_every_address_space():
    head = """var<workgroup> tile: array<i32, 4>; var<private> own: vec2i;
        fn put(p: ptr<workgroup, i32>, v: i32) { *p = v; }
        fn add(p: ptr<storage, array<i32>, read_write>, q: ptr<private, vec2i>, at: u32) { p[at] = q.y; }"""
    body = "put(&tile[i], i32(i)); workgroupBarrier(); let p = &own; (*p).y = tile[3 - i]; add(&y, p, i);"
    assert run(body, head=head) == [3, 2, 1, 0]


def test_overrides_size_arrays_and_fold_into_expressions():
    head = "override n = 2u; override twice = n * 2; var<workgroup> tile: array<u32, twice>;"
    body = "tile[i] = twice; workgroupBarrier(); y[i] = tile[5];"
    assert run(body, 6, "u32", head, overrides={"n": 3}) == [6] * 6


def test_built_in_inputs_are_right_across_batches():
    head = """
    struct Inputs { @builtin(local_invocation_id) local: vec3u, @builtin(workgroup_id) group: vec3u }
    @group(0) @binding(0) var<storage, read_write> ids: array<array<vec4u, 3>>;
    @compute @workgroup_size(5, 3, 2)
    fn main(inputs: Inputs, @builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) count: vec3u,
            @builtin(local_invocation_index) lane: u32) {
        let sides = count * vec3(5, 3, 2);
        ids[id.x + sides.x * (id.y + sides.y * id.z)] =
            array(vec4(id, 0), vec4(inputs.local, lane), vec4(inputs.group, 0));
    }"""
    z, y, x = np.indices((22, 27, 35)).reshape(3, -1)
    assert len(x) > BATCH_LANES
    ids = np.zeros((len(x), 3, 4), np.uint32)
    mw.Kernel(head, backend="interpreter")(mw.Workgroups(7, 9, 11), ids=ids)
    lane = x % 5 + y % 3 * 5 + z % 2 * 15
    expected = [[x, y, z, 0 * x], [x % 5, y % 3, z % 2, lane], [x // 5, y // 3, z // 2, 0 * x]]
    np.testing.assert_array_equal(ids, np.transpose(expected, (2, 0, 1)))


@pytest.mark.parametrize(
    ("name", "combine"),
    [
        ("Add", np.add),
        ("Sub", np.subtract),
        ("Max", np.maximum),
        ("Min", np.minimum),
        ("And", np.bitwise_and),
        ("Or", np.bitwise_or),
        ("Xor", np.bitwise_xor),
        ("Exchange", lambda _, new: new),
    ],
)
def test_atomics_give_the_results_of_taking_turns(name, combine):
    rng = np.random.default_rng(1)
    values, cells = rng.integers(-1000, 1000, 200, np.int32), rng.integers(-1000, 1000, 5, np.int32)
    expected_cells, expected_seen = cells.copy(), np.zeros_like(values)
    for lane in np.flatnonzero(values % 4):
        cell = abs(values[lane]) % 5
        expected_seen[lane] = expected_cells[cell]
        expected_cells[cell] = combine(expected_cells[cell], values[lane])
    body = f"if x[i] % 4 != 0 {{ seen[i] = atomic{name}(&cells[abs(x[i]) % 5], x[i]); }}"
    source = shader(body, "read x: array<i32>", "seen: array<i32>", "cells: array<atomic<i32>, 5>", size=50)
    seen = np.zeros_like(values)
    mw.Kernel(source, backend="interpreter")(x=values, seen=seen, cells=cells)
    assert (seen.tolist(), cells.tolist()) == (expected_seen.tolist(), expected_cells.tolist())


def test_compare_exchange_lets_one_lane_win_each_round():
    body = """var seen = 0;
        loop {
            let result = atomicCompareExchangeWeak(&cells[i % 2], seen, seen + 1);
            if result.exchanged { break; }
            seen = result.old_value;
        }
        y[i] = seen;"""
    tickets = run(body, 40, head="var<workgroup> cells: array<atomic<i32>, 2>;")
    assert sorted(tickets[::2]) == sorted(tickets[1::2]) == list(range(20))


def test_float_and_64_bit_atomics():
    body = "atomicAdd(&total, 0.5); atomicMax(&largest, u64(i) << 40);"
    total, largest = np.zeros((), np.float32), np.zeros((), np.uint64)
    kernel = mw.Kernel(
        shader(body, "total: atomic<f32>", "largest: atomic<u64>", size=8), backend="interpreter"
    )
    kernel(64, total=total, largest=largest)
    assert (total, largest) == (32, 63 << 40)


@pytest.mark.parametrize("size", [4, 32, 64])
def test_a_workgroup_divides_into_subgroups_of_the_chosen_size(size):
    body = "if i % 70 != 0 { y[i] = subgroupAdd(1) + 1000 * i32(subgroupElect()); }"
    expected = [0] * 70
    for start in range(0, 70, size):
        active = range(max(start, 1), min(start + size, 70))
        for lane in active:
            expected[lane] = len(active) + 1000 * (lane == active[0])
    assert run(body, 140, backend=InterpreterBackend(subgroup_size=size), size=70) == expected * 2


def test_undefined_values_are_nan_rather_than_lucky():
    assert np.isnan(run("if i > 0 { y[i] = subgroupShuffle(1.0, 0); }", 2, "f32")[1])
    assert np.isnan(run("y[i] = pow(y[i] - 2, 2);", 1, "f32")[0])
    assert np.isnan(np.asarray(mw.init("interpreter").create_buffer_uninit(3))).all()


def test_an_adapter_name_chooses_the_subgroup_size():
    assert mw.init("interpreter", adapter="subgroups of 4").capabilities.subgroup_size == 4
    with pytest.raises(mw.UnsupportedError, match="subgroups"):
        run("y[i] = subgroupAdd(1);", backend=mw.init("interpreter", adapter="no subgroups"))
    with pytest.raises(mw.InitError, match="subgroup size"):
        InterpreterBackend(subgroup_size=5)


@pytest.mark.parametrize("statement", ["discard;", "y[i] = i32(dpdx(1.0));"])
def test_fragment_operations_are_compile_errors(statement):
    with pytest.raises(mw.CompileError, match="fragment") as caught:
        run(f"\n{statement}")
    assert caught.value.line == 5


def test_a_launch_that_timed_out_goes_on_at_the_next_wait():
    gpu = InterpreterBackend()
    count = gpu.create_buffer(np.zeros((), np.uint32))
    mw.Kernel(shader("while count < 20000 { count++; }", "count: u32"), backend=gpu)(1, count=count)
    with pytest.raises(mw.DispatchError, match="timed out"):
        gpu.synchronize(timeout=0)
    assert gpu.read_buffer(count) == 20000


def test_nesting_too_deep_for_python_is_an_unsupported_error():
    chain = " + 1" * 100
    functions = "".join(f"fn f{k + 1}(x: i32) -> i32 {{ return f{k}(x){chain}; }}\n" for k in range(50))
    with pytest.raises(mw.UnsupportedError, match="nest too deeply"):
        run("y[i] = f50(1);", head="fn f0(x: i32) -> i32 { return x; }\n" + functions)
