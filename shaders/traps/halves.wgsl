// naga cannot read a hexadecimal f16 or cast two halves to a word, and Mesa has no `frexp` of one.
// Gives: [4, 3, 3, 1140868608]
enable f16;
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    let six = f16(out[0]) + 6;
    let parts = frexp(six);
    out[0] = i32(0x1p2h);
    out[1] = parts.exp;
    out[2] = i32(parts.fract * 4);
    out[3] = bitcast<i32>(vec2(six, 4));
}
