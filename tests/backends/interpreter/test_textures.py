"""What the sanitizer finds on texels."""

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.testing import sanitize
from tests.kernel.textures.shaders import source

BINDINGS = {"src": "texture_2d_array<f32>", "cells": "texture_storage_2d<r32float, read_write>"}
STORE = "textureStore(cells, id.xy, vec4(1));"
NEIGHBOUR = "let left = textureLoad(cells, vec2((id.x + 1) % 4, id.y));"


def findings(body, size="4, 2"):
    kernel = mw.Kernel(source(body, size, **BINDINGS), backend="interpreter")
    src = mw.Texture(np.zeros((3, 2, 4)), dimension="2d-array", mip_levels=2, backend="interpreter")
    return [str(each) for each in sanitize(kernel, (4, 2), src=src, cells=np.zeros((2, 4), np.float32))]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("textureLoad(src, vec2i(id.xy) - vec2(1, 0), 0, 0)", "reads `src` at x = -1, but the width is 4"),
        ("textureLoad(src, id.xy / vec2(2, 1), 0, 1)", "reads `src` at y = 1, but the height is 1"),
        ("textureLoad(src, id.xy, id.x, 0)", "at layer 3, but the number of layers is 3"),
        ("vec4(f32(textureDimensions(src, id.x).x))", "at mip level 2, but the number of levels is 2"),
    ],
)
def test_a_read_out_of_range_is_a_fault_once_it_is_used(value, words):
    (found,) = findings(f"textureStore(cells, id.xy, {value});")
    assert words in found
    assert findings(f"let unused = {value}; {STORE}") == []


def test_a_store_out_of_range_is_a_fault():
    (found,) = findings(STORE.replace("id.xy", "id.xy + vec2(0, 1)"))
    assert "writes `cells` at y = 2, but the height is 2" in found


def test_only_a_texture_barrier_orders_the_texels_of_a_workgroup():
    assert "with no textureBarrier() between" in findings(f"{NEIGHBOUR} storageBarrier(); {STORE}")[0]
    assert findings(f"{NEIGHBOUR} textureBarrier(); {STORE}") == []
    assert "different workgroups" in findings(f"{NEIGHBOUR} textureBarrier(); {STORE}", size=2)[0]


def test_a_race_names_its_texel():
    assert "writes `cells(3, 1)`" in findings(STORE.replace("id.xy", "vec2(3, 1)"))[0]
