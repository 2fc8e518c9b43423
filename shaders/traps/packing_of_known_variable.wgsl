// Where Mesa 22 can work out a variable's value, it packs and unpacks it wrongly.
// Gives: [2, 2130706561, 2147450881, 0]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    var word = 0x40003c00u;
    var signs = vec4f(-1, 0, 0, 1);
    out[0] = i32(unpack2x16float(word).y);
    out[1] = i32(pack4x8snorm(signs));
    out[2] = i32(pack2x16snorm(signs.xw));
}
