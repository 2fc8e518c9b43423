// `%` of a negative number, division by zero and a long shift are undefined outside WGSL.
// Gives: [-1, -7, 0, 2]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    let zero = out[0];
    let negative = zero - 7;
    out[0] = negative % 2;
    out[1] = negative / zero;
    out[2] = negative % zero;
    out[3] = 1 << u32(zero + 33);
}
