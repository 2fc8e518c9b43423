// Under fast math, a compiler sees through `bitcast` and takes a float's bits for those of a finite one.
// Gives: [1, 1, 2139095040, 0]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    let large = f32(out[0]) + 1e38;
    let known_bits = 0x7f800000u;
    let infinity = large * large;
    let nan = bitcast<f32>(u32(out[0]) + 0x7fc00000);
    out[0] = i32((bitcast<u32>(infinity) & 0x7fffffff) == 0x7f800000);
    out[1] = i32((bitcast<u32>(nan) & 0x7fffffff) > 0x7f800000);
    out[2] = bitcast<i32>(select(large, bitcast<f32>(known_bits), large > 0));
}
