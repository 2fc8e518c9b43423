// naga drops a zero-value vector from a constant that is made from it.
// Gives: [0, 30, 0, 0]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;
const V = vec4i(vec2i(), 30, 40);

@compute @workgroup_size(1)
fn main() {
    out[0] = V.y;
    out[1] = V.z;
}
