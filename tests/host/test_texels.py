"""Conversions against the specification's tables, and a Tensor's against NumPy's."""

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.host.texels import decode, encode, halved
from metalwgsl.wgsl.texels import FORMATS
from tests.kernel.textures.shaders import texels


@pytest.mark.parametrize(
    ("name", "values", "stored", "read"),
    [
        ("r8unorm", [1.5], [255], [1]),
        ("rg8unorm", [np.nan, 0.2], [0, 51], [0, 0.2]),
        ("rg8snorm", [-2, 1], [-127, 127], [-1, 1]),
        ("rg8sint", [-200, 200], [-128, 127], [-128, 127]),
        ("r16uint", [70000], [65535], [65535]),
        ("bgra8unorm", [1, 0.2, 0, 1], [0, 51, 255, 255], [1, 0.2, 0, 1]),
        ("rgba8unorm-srgb", [0.2158605, 0, 1, 0.2], [128, 0, 255, 51], [0.2158605, 0, 1, 0.2]),
        ("rgb10a2unorm", [1, 0, 0, 1 / 3], [0x400003FF], [1, 0, 0, 1 / 3]),
        ("rg11b10ufloat", [1, -1, np.inf], [0x3C0 | 0x3E0 << 22], [1, 0, np.inf]),
        ("rg11b10ufloat", [2.0**-20, 1e9, 0], [1 | 0x7BF << 11], [2.0**-20, 65024, 0]),
    ],
)
def test_a_value_is_stored_and_read_as_the_specification_says(name, values, stored, read):
    format_ = FORMATS[name]
    encoded = encode(np.array([values], format_.scalar.name[0] + "4"), format_)
    assert encoded.tolist() == [stored]
    np.testing.assert_allclose(decode(encoded, format_), [read], rtol=1e-6)


def test_a_mip_level_of_an_odd_size_keeps_the_mean():
    stored = np.random.default_rng(0).random((1, 5, 7, 1), np.float32)
    areas = stored.repeat(2, 1).repeat(3, 2).reshape(1, 2, 5, 3, 7, 1).mean((2, 4))
    np.testing.assert_allclose(halved(stored, FORMATS["r32float"], (1, 2)), areas, rtol=1e-6)


@pytest.mark.parametrize(
    "name",
    ["r8unorm", "rg16snorm", "rg8sint", "rgba16float", "rgba8unorm-srgb", "rgb10a2uint", "rg11b10ufloat"],
)
def test_a_tensor_is_converted_on_its_device_as_an_array_is_on_the_host(native, name):
    array, wide = texels(name, (3, 5)), FORMATS[name].scalar.name[0] + "4"
    array = array.clip(-32767) if name == "rg16snorm" else array
    values = mw.Texture(array, name).numpy(wide)
    texture = mw.Texture(mw.asarray(values), name)
    np.testing.assert_array_equal(texture.numpy(), array)
    np.testing.assert_allclose(mw.asarray(texture, wide).numpy(), values, rtol=1e-5)
