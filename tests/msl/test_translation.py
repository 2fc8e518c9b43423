"""What a translation tells a host, and what it refuses."""

import pytest

import metalwgsl as mw
from metalwgsl.msl import translate
from tests.msl.cpu.compiler import compile_kernel
from tests.msl.running import KERNELS
from tests.sources import DOUBLE, shader


def with_bindings(*places, unused=(), type_="array<f32>"):
    """A kernel with a binding `b<group>_<number>` at each place."""
    lines = [
        f"@group({group}) @binding({number}) var<storage, read_write> b{group}_{number}: {type_};"
        for group, number in (*places, *unused)
    ]
    body = " ".join(f"b{group}_{number}[0] = 1;" for group, number in places)
    return "\n".join([*lines, f"@compute @workgroup_size(1) fn main() {{ {body} }}"])


def test_a_translation_has_all_that_a_host_needs():
    source = shader(
        "tile[i] = flag; workgroupBarrier(); y[i] = tile[0] + f32(arrayLength(&x)) + scale;",
        "y: array<f32>",
        "uniform scale: f32",
        "read x: array<vec2f>",
        size="5, 2",
        head="var<workgroup> tile: array<f32, 10>; var<workgroup> flag: f32;",
    )
    result = translate(source)
    assert result.function_name == "main_"
    assert result.slots == {"y": 0, "scale": 1, "x": 2}
    assert (result.sizes, result.sizes_slot) == (("y", "x"), 30)
    assert result.threadgroup_lengths == (48, 16)
    assert result.workgroup_size == (5, 2, 1)
    assert result.language_version == (2, 4)
    assert "device const metal::float2* x [[buffer(2)]]" in result.source


def test_float_atomics_ask_for_metal_3():
    assert translate(KERNELS["float_atomic"]).language_version == (3, 0)


def test_the_sizes_buffer_stays_only_if_it_is_read():
    unread = translate(KERNELS["helper_reads_array"], bounds_checks=False)
    assert (unread.sizes, unread.sizes_slot) == ((), None)
    assert "_mslBufferSizes" not in unread.source
    assert translate(KERNELS["array_length"], bounds_checks=False).sizes_slot == 30


def test_no_fixups_leaves_nagas_types():
    result = translate(KERNELS["plain_add_one"], fixups="none", bounds_checks=False)
    assert "typedef float type_1[1];" in result.source
    assert "device type_1& y [[buffer(1)]]" in result.source
    assert (result.sizes, result.sizes_slot) == (("x", "y"), 30)


def test_group_0_keeps_its_numbers_and_other_groups_fill_the_gaps():
    result = translate(with_bindings((1, 0), (0, 3), (2, 0), (0, 0), (0, 500), unused=[(0, 1)]))
    assert result.slots == {"b0_0": 0, "b0_3": 3, "b0_500": 2, "b1_0": 4, "b2_0": 5}
    assert sorted(compile_kernel(result.source).buffers) == [0, 2, 3, 4, 5, 30]


def test_binding_30_has_slot_30_unless_the_sizes_buffer_does():
    assert translate(with_bindings((0, 30)), bounds_checks=False).slots == {"b0_30": 30}
    assert translate(with_bindings((0, 30))).slots == {"b0_30": 0}


def test_all_31_slots_can_be_used_and_no_more():
    places = [(number % 2, number) for number in range(31)]
    assert sorted(translate(with_bindings(*places), bounds_checks=False).slots.values()) == list(range(31))
    with pytest.raises(mw.UnsupportedError, match=r"31 buffers.*lengths of the arrays"):
        translate(with_bindings(*places))


def test_a_binding_that_is_only_named_takes_no_slot_from_another():
    result = translate(shader("_ = &a_; a[0] = 1;", "a_: array<f32>", "a: array<i32>"))
    assert compile_kernel(result.source).buffers[result.slots["a"]] == "device int*"


def test_an_entry_point_is_chosen_by_name():
    source = DOUBLE + "\n@compute @workgroup_size(2) fn clear2() { y[0] = 0; }\n@fragment fn paint() {}"
    result = translate(source, "clear2")
    assert (result.function_name, result.slots) == ("clear2_", {"y": 1})
    with pytest.raises(mw.CompileError, match="clear2"):
        translate(source)


def test_defines_and_includes_are_expanded(tmp_path):
    (tmp_path / "half.wgsl").write_text("fn halve(v: T) -> T { return v / 2; }")
    source = shader("y[i] = halve(y[i]);", "y: array<T>", head='#include "half.wgsl"')
    assert "device int* y" in translate(source, defines={"T": "i32"}, include_dirs=[tmp_path]).source


def test_a_fault_in_the_kernel_points_at_the_users_line(tmp_path):
    path = tmp_path / "bad.wgsl"
    path.write_text(shader("\n\nvar zeroed: f32; y[i] = i;", "y: array<f32>"))
    with pytest.raises(mw.CompileError, match=r"bad\.wgsl:6:") as caught:
        translate(path)
    assert "naga" not in str(caught.value)


MANY = [f"w{number}" for number in range(32)]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (shader("y = 1;", "y: f64"), "no f64"),
        (shader("atomicAdd(&y, 1lu);", "y: atomic<u64>"), "64-bit atomics"),
        (
            shader("_ = textureDimensions(t);", head="@group(0) @binding(0) var t: texture_external;"),
            "`t` is texture_external",
        ),
        (shader("y.b = 1;", "y: S", head="struct S { a: vec3<u64>, b: u64 }"), "`S.b`"),
        (shader("w.b = 1;", head="struct S { a: vec3<u64>, b: u64 } var<workgroup> w: S;"), "`w` has `S.b`"),
        (
            shader(
                " ".join(f"{w} = 1;" for w in MANY), head=" ".join(f"var<workgroup> {w}: u32;" for w in MANY)
            ),
            "32 workgroup variables",
        ),
    ],
    ids=["f64", "64-bit atomics", "texture", "layout", "workgroup layout", "workgroup variables"],
)
def test_what_metal_cannot_do_is_refused_by_name(source, words):
    with pytest.raises(mw.UnsupportedError, match=words):
        translate(source)


def test_an_unknown_mode_lists_the_modes():
    with pytest.raises(mw.UnsupportedError, match="sound, borsalino, none"):
        translate(DOUBLE, fixups="fast")


def test_textures_and_samplers_have_slots_of_their_own_and_a_fence_follows_a_store():
    head = """@group(1) @binding(4) var image: texture_2d<f32>; @group(1) @binding(3) var how: sampler;
        @group(0) @binding(9) var cells: texture_storage_2d<r32float, read_write>;"""
    body = "textureStore(cells, vec2(i), textureSampleLevel(image, how, vec2(y[i]), 0));"
    result = translate(shader(body, "y: array<f32>", head=head))
    assert (result.texture_slots, result.sampler_slots) == ({"cells": 0, "image": 1}, {"how": 0})
    assert result.slots == {"y": 0}
    for text in ("image [[texture(1)]]", "how [[sampler(0)]]", "cells.fence();"):
        assert text in result.source
