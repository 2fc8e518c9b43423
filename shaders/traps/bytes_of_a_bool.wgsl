// Where a word is a converted bool, NVIDIA's Vulkan driver gives its first byte for the second too.
// Gives: [1, 0, -128, 127]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    var truth = true;
    let word = u32(truth != (out[1] % 2 == 1));
    let signed = unpack4xI8(u32(out[2]) | 0x7f800000);
    out[0] = i32(unpack4xU8(word).x);
    out[1] = i32(unpack4xU8(word).y);
    out[2] = signed.z;
    out[3] = signed.w;
}
