// GLSL's `abs` takes an unsigned number for a signed one.
// Gives: [-1, 0, 0, 0]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    out[0] = bitcast<i32>(abs(u32(out[0]) - 1u));
}
