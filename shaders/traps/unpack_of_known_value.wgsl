// Mesa 22 takes the second half of a word that it knows for 0.
// Gives: [1, 2, 0, 0]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    let word = 0x40003c00u;
    let pair = unpack2x16float(word);
    out[0] = i32(pair.x);
    out[1] = i32(pair.y);
}
