// naga cannot evaluate these constants.
// Gives: [1, 4, 1, 1]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;
const ZERO = 0i;
const PARTS = modf(1.25);
const EXPONENT: u32 = frexp(8.0).exp;
const BOTH = vec2(true, false) & vec2(true, true);

@compute @workgroup_size(1)
fn main() {
    out[0] = i32(PARTS.whole);
    out[1] = i32(EXPONENT);
    out[2] = i32(BOTH.x);
    out[3] = i32(true || 1 / ZERO == 0);
}
