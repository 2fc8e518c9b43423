// Mesa 22's GLSL compiler crashes on a run-time index into a vector that repeats one loaded number.
// Gives: [5, 5, 5, 7]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main(@builtin(local_invocation_index) i: u32) {
    out[i] += 5;
    out[1] = vec3(out[out[3]])[i];
    var copies = vec4(out[out[3]]);
    out[2] = copies[i];
    out[3] = vec4(1, 2, out[i], 7)[i + 3] * vec3(out[i], 1, 0)[i + 1];
}
