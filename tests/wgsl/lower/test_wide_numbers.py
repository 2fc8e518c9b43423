"""Built-in functions of 64-bit numbers, against Python's integers and NumPy."""

import numpy as np
import pytest

import metalwgsl as mw
from tests.wgsl.lower.test_language import require

PATTERNS = [0, 1, 2**31, 2**32, 2**63, 2**64 - 1, 2**64 - 2**40, 0x0123456789ABCDE0]


def results(x, expressions):
    """A column for each expression of `v`, which is an element of `x`."""
    stores = "".join(f"out[id.x][{n}] = {each};" for n, each in enumerate(expressions))
    text = f"""@group(0) @binding(0) var<storage> x: array<T>;
        @group(0) @binding(1) var<storage, read_write> out: array<array<T, {len(expressions)}>>;
        @compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {{
            let v = x[id.x]; {stores}
        }}"""
    out = np.zeros((len(x), len(expressions)), x.dtype)
    mw.Kernel(text, defines={"T": x.dtype})(len(x), x=x, out=out)
    return out


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_bits_are_counted_and_moved_across_both_words(gpu, dtype):
    require(gpu, "i64")
    x = np.uint64(PATTERNS).view(dtype)
    digits = {number: f"{number % 2**64:064b}" for number in x.tolist()}
    field = 2**20 - 1 << 24
    references = {
        "countOneBits(v)": lambda v: digits[v].count("1"),
        "countLeadingZeros(vec2(1, v)).y": lambda v: 64 - len(digits[v].lstrip("0")),
        "countTrailingZeros(v)": lambda v: 64 - len(digits[v].rstrip("0")),
        "firstLeadingBit(v)": lambda v: max(v, ~v).bit_length() - 1,
        "firstTrailingBit(v)": lambda v: (v & -v).bit_length() - 1,
        "reverseBits(v)": lambda v: int(digits[v][::-1], 2),
        "extractBits(v, 28, 70 + id.y)": lambda v: v >> 28,
        "extractBits(v, 28, id.y)": lambda v: 0,
        "insertBits(v, ~v, 24, 20)": lambda v: v & ~field | ~v << 24 & field,
        "bitcast<T>(bitcast<vec2u>(v).yx)": lambda v: int(digits[v][32:] + digits[v][:32], 2),
        "bitcast<vec2<T>>(bitcast<vec4i>(vec2(v, 7)).wxyz).y": lambda v: 7 << 32 | int(digits[v][:32], 2),
    }
    expected = [[reference(v) % 2**64 for reference in references.values()] for v in x.tolist()]
    assert results(x, references).view(np.uint64).tolist() == expected


def test_an_f64_is_rounded_at_any_size(gpu):
    require(gpu, "f64")
    x = np.float64([1.5, 2.5, -0.75, 0.49999999999999994, 2**40 + 0.75, -(2**40) - 1.5, 2**52 + 1, 1e300])
    found = results(x, ["round(v)", "trunc(vec2(v)).y", "modf(v).fract", "modf(v).whole"])
    assert found.tolist() == np.transpose([np.rint(x), np.trunc(x), *np.modf(x)]).tolist()


def test_a_converted_number_is_broadcast(gpu):
    require(gpu, "f64", "subgroups")
    found = results(np.int32([3, 4, 5, 6]), ["i32(subgroupBroadcastFirst(f64(v)))"])
    assert found.ravel().tolist() == [3] * 4


def test_a_function_that_no_gpu_has_for_f64_is_computed_in_f32_with_a_warning(driver):
    require(driver, "f64")
    x = np.float64([0, 1, 2, 3])
    with pytest.warns(mw.GpuWarning, match=r"<source>:4: no GPU has `\w+` of an f64"):
        found = results(x, ["exp(v)", "pow(vec2(2, v), vec2(v)).x", "atan2(v, 2)"])
    np.testing.assert_allclose(found.T, [np.exp(x), 2**x, np.arctan2(x, 2)], rtol=1e-4)
    assert results(x, ["v * exp2(3.0lf)"]).ravel().tolist() == [0, 8, 16, 24]
