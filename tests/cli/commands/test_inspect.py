from pathlib import Path

import pytest

from tests.cli.invoking import cli, strict_json

# The structs are those of the example of layout in the WGSL specification, which gives their offsets.
KERNEL = """
struct A { u: f32, v: f32, w: vec2f, x: f32 }
struct B { a: vec2f, b: vec3f, c: f32, d: f32, e: A, f: vec3f, g: array<A, 3>, h: i32 }
@group(1) @binding(2) var<storage, read_write> b: B;
@group(0) @binding(0) var<storage, read> points: array<vec3f>;
override WG = 8u;
var<workgroup> tile: array<f32, WG>;
@compute @workgroup_size(WG, 2) fn first() { b.c = tile[0]; }
@compute @workgroup_size(1) fn second() { b.f = points[0]; }
"""


@pytest.fixture(autouse=True)
def _kernel(folder):
    Path("k.wgsl").write_text(KERNEL)


def test_every_field_has_its_offset_and_padding():
    first, second = strict_json(cli("inspect", "k.wgsl", "--set=WG=32", "--json").stdout)["entry_points"]
    fields = first["structs"]["B"]["fields"].values()
    assert [field["offset"] for field in fields] == [0, 16, 28, 32, 40, 64, 80, 152]
    assert [field["padding"] for field in fields] == [8, 0, 0, 4, 0, 4, 0, 4]
    assert (first["workgroup_size"], first["workgroup_memory"]) == ([32, 2, 1], 128)
    assert [entry["bindings"]["points"]["used"] for entry in (first, second)] == [False, True]


def test_the_tables():
    text = cli("inspect", "k.wgsl", "--entry=first").stdout
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert "b 1 2 storage, read_write B 160" in rows
    assert "points 0 0 storage, read array<vec3f> 16 an element (4 of them padding) unused" in rows
    assert "64 f vec3f 12 4" in rows
    assert "WG u32 8 8" in rows
    assert "second" not in text
    assert " \n" not in text


def test_a_missing_file_and_a_bad_kernel_differ_in_status():
    Path("bad.wgsl").write_text("fn {")
    assert [cli("inspect", name).exit_code for name in ("absent.wgsl", "bad.wgsl")] == [2, 1]
