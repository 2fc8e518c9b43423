// Mesa 22 finds `i64(x) < 0` false for a negative i32, and naga extends by the sign of the wide type.
// Gives: [1, 0, 0, -1]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    let narrow = out[0] - 2;
    out[0] = i32(i64(narrow) < 0);
    out[1] = i32(i64(narrow) >= -1);
    out[2] = i32(i64(u32(narrow)) >> 32);
    out[3] = i32(u64(narrow) >> 32);
}
