"""Textures and samplers in `check_kernel` and `sanitize`."""

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.testing import numbers, sanitize
from tests.testing.quick_check import check, mismatch


def copying(source="texture_2d<f32>", target="2d<rgba8unorm, write>", at="id.xy", value="texel"):
    return f"""
        @group(0) @binding(0) var x: {source};
        @group(0) @binding(1) var y: texture_storage_{target};
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
            let texel = textureLoad(x, {at}, 0);
            textureStore(y, {at}, {value});
        }}"""


@pytest.mark.parametrize(
    ("source", "reference"),
    [
        (copying(value="texel * 2 - 0.5"), lambda x: x * 2 - 0.5),
        (copying(), lambda x: (x * 255).round().astype(np.uint8)),
        (copying(target="2d<r32float, write>", value="texel.yyyy"), lambda x: x[..., 1]),
        (copying("texture_2d<u32>", "2d<rgba8uint, write>", value="texel / 2"), lambda x: x // 2),
        (copying("texture_3d<f32>", "3d<rgba16float, write>", "id", "texel / 3"), lambda x: x / 3),
        (copying("texture_2d_array<i32>", "2d_array<r32sint, write>", "id.xy, id.z"), lambda x: x[..., 0]),
    ],
    ids=["clamped", "bytes", "one channel", "integers", "volume", "layers"],
)
def test_the_reference_deals_in_what_a_shader_reads(native, source, reference):
    check(source, reference, max_examples=5)


def test_one_step_of_the_format_is_allowed_and_three_are_not():
    check(copying(value="texel + 0.9 / 255"), lambda x: x, max_examples=5)
    assert mismatch(copying(value="texel + 3.0 / 255"), lambda x: x).inputs["x"].shape == (1, 1, 4)


def test_sides_are_awkward_and_rules_change_them():
    seen = []
    check(copying(), lambda x: seen.append(x) or x, max_examples=19)
    assert {1, 2, 3, 33} <= {x.shape[0] for x in seen} & {x.shape[1] for x in seen}
    inputs = {"x": numbers("2 * h, w", low=0.5, high=0.75)}
    check(copying(), lambda x, h: seen.append(x) or x[:h], inputs=inputs, sizes={"h": 2}, max_examples=3)
    assert (len(seen[-1]), seen[-1].min() >= 0.5, seen[-1].max() <= 0.75) == (4, True, True)


def test_a_given_picture_sets_the_size():
    picture = np.arange(30, dtype=np.uint8).reshape(2, 5, 3)
    expected = np.dstack([picture, np.full((2, 5), 255, np.uint8)])
    for given in (picture, mw.Texture(picture)):
        check(copying(), lambda: expected, inputs={"x": given}, max_examples=2)
    with pytest.raises(mw.BindingError, match=r"Pass \(h, w, channels\)"):
        check(copying(), inputs={"x": np.zeros(3)})


def test_the_passes_of_a_module_can_share_a_texture():
    def twice(m, w, h, y):
        middle = m.texture("y", (w, h))
        m.main(y=middle)
        m.main(x=middle)

    module = mw.Module(copying(value="texel / 2"))
    check(module, lambda x: x / 4, run=twice, max_examples=5)
    with pytest.raises(AssertionError, match="Not equal"):
        exec(mismatch(module, lambda x: x / 2, run=twice).snippet, {})


def test_the_sanitizer_takes_textures_arrays_and_tensors_and_changes_none(gpu):
    kernel, ones = mw.Kernel(copying()), np.ones((2, 3, 4), np.float32)
    for target in (kernel.texture("y", (3, 2)), np.zeros((2, 3, 4), np.uint8), mw.zeros((2, 3, 4))):
        assert sanitize(kernel, x=mw.Texture(ones), y=target) == []
        assert [each.variable for each in sanitize(kernel, x=mw.asarray(ones[:1]), y=target)] == ["x"]
        assert not np.asarray(target).any()
    both = kernel.texture("y", (3, 2))
    with pytest.raises(mw.BindingError, match="aliased"):
        sanitize(kernel, x=both, y=both)
