// Mesa 26 takes `firstLeadingBit` of a converted float to be that of its magnitude.
// Gives: [-1, 0, 1, 1]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    for (var i = 0; i < 4; i++) { out[i] = firstLeadingBit(i32(f32(out[i]) - 1.5 - f32(i))); }
}
