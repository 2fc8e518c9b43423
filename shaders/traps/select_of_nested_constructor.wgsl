// naga ends the process when it evaluates `select` of a vector made from a vector.
// Gives: [1, 6, 7, 4]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    let v = select(vec4i(vec3i(1, 2, 3), 4), vec4i(5, 6, 7, 8), vec4(false, true, true, false));
    for (var i = 0; i < 4; i++) { out[i] = v[i]; }
}
