// naga 29's MSL gives `firstLeadingBit` of a u32 with all bits set as it does for -1.
// Gives: [31, -1, -1, 0]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    let zero = u32(out[0]);
    out[0] = i32(firstLeadingBit(~zero));
    out[1] = i32(firstLeadingBit(vec2(zero)).y);
    out[2] = firstLeadingBit(i32(~zero));
}
