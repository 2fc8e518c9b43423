import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import metalwgsl as mw
from metalwgsl.backends.interpreter import InterpreterBackend
from metalwgsl.kernel.kernel import definition_of
from metalwgsl.testing.checking.sanitizer import run_sanitized, sanitize
from tests.backends.interpreter.scouting import scout_at_once
from tests.sources import CASES, DOUBLE, INCREMENT, shader
from tests.testing.faulty_kernels import LENGTH, TWINS, WORKGROUPS

SMALL_BUDGET = 2000


def interpreted(source):
    return mw.Kernel(source, backend="interpreter")


def findings_of(source):
    kernel = interpreted(source)
    arguments = {
        "x": np.arange(LENGTH, dtype=np.float32),
        "y": np.zeros(LENGTH, np.float32),
        "scratch": mw.init("interpreter").create_buffer_uninit(LENGTH),
        "bodies": np.zeros(LENGTH, [("position", "f4", 3), ("mass", "f4")]),
        "tally": kernel.buffer("tally", {"count": 0, "last": 0, "bins": [0] * 8}),
        "weights": np.ones((4, 4)),
    }
    return run_sanitized(kernel, mw.Workgroups(WORKGROUPS), arguments, step_budget=SMALL_BUDGET).findings


@pytest.mark.parametrize("twins", TWINS.values(), ids=TWINS)
def test_a_faulty_kernel_has_one_finding_at_its_line(twins):
    (finding,) = findings_of(twins.source(faulty=True))
    assert (finding.kind, finding.variable) == (twins.kind, twins.variable)
    assert {finding.line, finding.other_line} - {None} == twins.lines()
    assert str(finding).startswith(f"<source>:{finding.line}: {twins.kind}")


@pytest.mark.parametrize("twins", TWINS.values(), ids=TWINS)
def test_its_correct_twin_has_none(twins):
    assert findings_of(twins.source(faulty=False)) == []


@pytest.mark.parametrize(
    "name",
    [name for name, twins in TWINS.items() if "for (" in twins.body and twins.kind != "nontermination"],
)
def test_a_scout_hides_no_fault_and_adds_none(monkeypatch, name):
    def places(faulty):
        findings = findings_of(TWINS[name].source(faulty))
        return [(each.kind, {each.line, each.other_line}) for each in findings]

    expected = places(faulty=True)
    scout_at_once(monkeypatch)
    assert (places(faulty=True), places(faulty=False)) == (expected, [])


def test_workgroups_that_scout_keep_their_barriers_subgroups_and_results(monkeypatch):
    head = """var<workgroup> tile: array<u32, 6>;
        fn rounds(lane: u32, count: u32, total: ptr<function, u32>) -> u32 {
            for (var k = 0u; k < 20; k++) {
                if k == count { return 100 + k; }
                tile[lane] = *total + lane;
                workgroupBarrier();
                *total += subgroupAdd(tile[5 - lane]);
                workgroupBarrier();
            }
            return 7;
        }"""
    body = """tile[i % 6] = i; var total = i; workgroupBarrier(); total += tile[0]; workgroupBarrier();
        let last = rounds(i % 6, i / 6 * 5 % 23, &total);
        y[i] = last + total + tile[(i + 1) % 6];"""
    kernel = interpreted(shader(body, "y: array<u32>", size=6, head=head))
    expected = np.zeros(60, np.uint32)
    mw.Kernel(definition_of(kernel).text, backend=InterpreterBackend(subgroup_size=4))(y=expected)
    scout_at_once(monkeypatch)
    run = run_sanitized(kernel, None, {"y": np.zeros(60, np.uint32)}, subgroup_size=4)
    assert run.findings == []
    np.testing.assert_array_equal(run.outputs["y"], expected)


@pytest.mark.parametrize("barrier", ["", "workgroupBarrier();"])
def test_a_large_grid_does_not_all_go_round_an_endless_loop(monkeypatch, barrier):
    """The stray reads count the passes. The first workgroups in the loop do leave it, though late."""
    monkeypatch.setattr("metalwgsl.backends.interpreter.loops.STEPS_BEFORE_SCOUTING", 10)
    body = f"for (var k = 0; i >= 2048 && (i >= 2112 || k < 20); k++) {{ if x[i] > 0 {{}} {barrier} }}"
    kernel = interpreted(shader(body, "read x: array<f32>", size=64))
    stray, endless = run_sanitized(kernel, 10_240, {"x": [0]}, step_budget=SMALL_BUDGET).findings
    assert (endless.kind, endless.invocations) == ("nontermination", ((2112, 0, 0),))
    assert stray.count < 8192 * SMALL_BUDGET / 20


def test_invocations_that_share_a_queue_are_not_left_to_a_scout(monkeypatch):
    scout_at_once(monkeypatch)
    kernel = interpreted(shader("while atomicAdd(&next, 1u) < 10000 {}", "next: atomic<u32>", size=64))
    assert run_sanitized(kernel, 64, {"next": np.zeros((), np.uint32)}, step_budget=200).findings == []


def test_subgroups_have_the_size_of_the_interpreter_that_the_kernel_would_run_on(native):
    body = "tile[i] = 1; subgroupBarrier(); _ = tile[i ^ 4];"
    source = shader(body, size=32, head="var<workgroup> tile: array<u32, 32>;")
    narrow = mw.init("interpreter", adapter="subgroups of 4")
    assert sanitize(mw.Kernel(source), 32) == []
    assert [each.kind for each in sanitize(mw.Kernel(source, backend=narrow), 32)] == ["race"]
    with mw.use(narrow):
        assert [each.kind for each in sanitize(mw.Kernel(source), 32)] == ["race"]


ACCESS = st.tuples(st.sampled_from(["reads", "writes"]), st.sets(st.integers(0, 15), min_size=1, max_size=3))
BARRIER = st.tuples(st.sampled_from(["storageBarrier", "workgroupBarrier", "subgroupBarrier"]), st.just(()))


@settings(max_examples=200)
@given(st.lists(st.one_of(ACCESS, BARRIER), min_size=1, max_size=6), st.sampled_from([4, 8, 16]))
def test_races_agree_with_comparing_every_pair_of_accesses(steps, invocations):
    """Workgroups of 8 with subgroups of 4 access one location."""
    lines, accesses = [], []
    for position, (action, who) in enumerate(steps):
        chosen = [each % invocations for each in who]
        condition = " || ".join(f"i == {each}" for each in chosen)
        statement = "_ = cell;" if action == "reads" else "cell = i;"
        lines.append(f"if {condition} {{ {statement} }}" if who else f"{action}();")
        accesses += [(position, action, each) for each in chosen]

    def race(first, second):
        between = {action for action, _ in steps[first[0] : second[0]]}
        ordered = first[2] == second[2]
        ordered |= first[2] // 8 == second[2] // 8 and "storageBarrier" in between
        ordered |= first[2] // 4 == second[2] // 4 and "subgroupBarrier" in between
        return not ordered and "writes" in (first[1], second[1])

    kernel = interpreted(shader("\n".join(lines), "cell: u32", size=8))
    run = run_sanitized(kernel, invocations, {"cell": np.zeros((), np.uint32)}, subgroup_size=4)
    assert bool(run.findings) == any(itertools.starmap(race, itertools.combinations(accesses, 2)))


def test_a_race_names_the_element_and_both_invocations():
    source = shader("if i == 3 { y[5].b = 1; }\nif i == 70 { _ = y[5].b; }", "y: array<S>", size=64,
                    head="struct S { a: f32, b: f32 }")  # fmt: skip
    (finding,) = sanitize(interpreted(source), 128, y=np.zeros(8, [("a", "f4"), ("b", "f4")]))
    assert (finding.index, finding.invocations) == (5, ((70, 0, 0), (3, 0, 0)))
    assert finding.line == finding.other_line + 1
    assert "`y[5].b`" in str(finding)
    assert "different workgroups" in str(finding)


def test_a_race_between_the_ends_of_a_large_grid_is_found():
    source = shader("if i == 0 { _ = y[0]; }\nif i == 99999 { y[0] = 1; }", "y: array<f32>", size=64)
    (finding,) = sanitize(interpreted(source), 100_000, y=np.zeros(1, np.float32))
    assert finding.invocations == ((99999, 0, 0), (0, 0, 0))


def test_invocations_are_global_ids_in_three_dimensions():
    source = shader("if all(id == vec3(5, 4, 3)) { y[i] = 1; }", "y: array<f32>", size="2, 3, 2")
    (finding,) = sanitize(interpreted(source), (6, 6, 6), y=np.zeros(1, np.float32))
    assert finding.invocations == ((5, 4, 3),)


def test_repeats_fold_into_one_finding_that_says_what_a_gpu_may_do():
    kernel = mw.load(CASES / "add_one.wgsl", backend="interpreter")
    read, write = sanitize(kernel, input=np.ones(4, np.float32), output=np.zeros(4, np.float32))
    assert (read.variable, read.index, read.count, read.invocations) == ("input", 4, 252, ((4, 0, 0),))
    assert read.file.endswith("add_one.wgsl")
    assert "may give zero" in str(read)
    assert "may drop the write" in str(write)


def test_a_finding_points_into_an_included_file(tmp_path):
    (tmp_path / "put.wgsl").write_text("\n\nfn put(i: u32) { y[i] = 1; }\n")
    (tmp_path / "main.wgsl").write_text(
        shader("put(i);", "y: array<f32>", size=2, head='#include "put.wgsl"')
    )
    (finding,) = sanitize(mw.load(tmp_path / "main.wgsl", backend="interpreter"), y=np.zeros(1, np.float32))
    assert (finding.file.endswith("put.wgsl"), finding.line) == (True, 3)


def test_a_pointer_out_of_bounds_that_is_never_used_is_no_fault():
    source = shader("let p = &y[i]; if i < arrayLength(&y) { *p = 1; }", "y: array<f32>", size=8)
    assert sanitize(interpreted(source), y=np.zeros(3, np.float32)) == []


def test_host_arrays_and_device_buffers_are_left_unchanged(gpu):
    kernel, host = mw.Kernel(INCREMENT), np.arange(5, dtype=np.uint32)
    buffer = gpu.create_buffer(host)
    for argument in (host, buffer):
        run = run_sanitized(kernel, None, {"y": argument})
        assert run.findings == []
        assert run.outputs["y"].tolist() == [1, 2, 3, 4, 5]
        assert np.asarray(argument).tolist() == [0, 1, 2, 3, 4]


def test_an_uninitialized_buffer_of_any_backend_is_clean_once_written(gpu):
    kernel, buffer = mw.Kernel(DOUBLE), gpu.create_buffer_uninit(8)
    (finding,) = sanitize(kernel, x=buffer, y=np.zeros(8, np.float32))
    assert (finding.kind, finding.variable, finding.count) == ("uninitialized", "x", 8)
    kernel(x=np.ones(8, np.float32), y=buffer)
    assert sanitize(kernel, x=buffer, y=np.zeros(8, np.float32)) == []


def test_arguments_are_checked_as_in_a_launch():
    kernel = interpreted(DOUBLE)
    buffer = kernel.buffer("y", np.zeros(4))
    with pytest.raises(mw.BindingError, match="`y`"):
        sanitize(kernel, x=buffer)
    with pytest.raises(mw.BindingError, match="aliased"):
        sanitize(kernel, x=buffer, y=buffer)
    buffer.release()
    with pytest.raises(mw.BindingError, match="released"):
        sanitize(kernel, x=buffer, y=np.zeros(4, np.float32))
    with pytest.raises(mw.DispatchError, match="takes a Kernel"):
        sanitize(DOUBLE)


def test_a_sanitizing_backend_follows_each_element_across_launches():
    gpu = InterpreterBackend(sanitize=True)
    half_written = gpu.create_buffer_uninit(8)
    mw.Kernel(shader("y[i] = 1;", "y: array<f32>"), backend=gpu)(4, y=half_written)
    assert gpu.take_findings() == []
    mw.Kernel(DOUBLE, backend=gpu)(x=half_written, y=gpu.create_buffer_uninit(8))
    (finding,) = gpu.take_findings()
    assert (finding.kind, finding.index, finding.count) == ("uninitialized", 4, 4)
    assert gpu.take_findings() == []


def test_a_trusted_kernel_may_not_rely_on_zeroed_workgroup_memory():
    kernel = interpreted(
        shader("y[i] = tile[i];", "y: array<f32>", head="var<workgroup> tile: array<f32, 2>;")
    )
    assert sanitize(kernel, y=np.zeros(2, np.float32)) == []
    definition_of(kernel).trusted = True
    assert [each.kind for each in sanitize(kernel, y=np.zeros(2, np.float32))] == ["uninitialized"]


def test_the_default_budget_is_stated_and_allows_long_loops():
    assert sanitize(mw.load(CASES / "long_loop.wgsl", backend="interpreter"), result=np.uint32([300])) == []
    (finding,) = sanitize(interpreted(shader("loop { if i > 0 { break; } }")), 1)
    assert "250,000 loop passes" in str(finding)


def test_faults_late_in_a_loop_that_few_lanes_stay_in_name_the_right_invocation():
    body = """let own = &y[i]; var counts: array<u32, 2>; let count = &counts[i % 2];
        for (var k = 0u; k < select(1u, 40u, i % 100 == 7); k++) {
            *own += 1; *count += 1;
            if k == 30 && i == 507 { y[i + 100] = y[i + 100] + x[k]; }
        }
        y[i] += counts[i % 2];"""
    kernel = interpreted(shader(body, "read x: array<u32>", "y: array<u32>", size=64))
    run = run_sanitized(kernel, 640, {"x": np.zeros(30, np.uint32), "y": np.zeros(640, np.uint32)})
    assert {(each.kind, each.invocations[0][0]) for each in run.findings if each.variable == "x"} == {
        ("out-of-bounds", 507)
    }
    races = [each for each in run.findings if each.kind == "race"]
    assert {frozenset(each.invocations) for each in races} == {frozenset({(507, 0, 0), (607, 0, 0)})}
    np.testing.assert_array_equal(run.outputs["y"], np.where(np.arange(640) % 100 == 7, 80, 2))
