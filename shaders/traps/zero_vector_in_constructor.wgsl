// naga drops a zero-value vector from a constructor, which shifts the other components.
// Gives: [0, 0, 0, 1]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    let v = vec4f(vec3f(), 1);
    for (var i = 0; i < 4; i++) { out[i] = i32(v[i]); }
}
