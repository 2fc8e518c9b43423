@group(0) @binding(0) var<storage, read> x: array<i32>;
@group(0) @binding(1) var<storage, read_write> y: array<vec4i>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    let zero_at_times = i32(i % 3u) * 7;
    y[i] = vec4i(x[i] * x[i], x[i] / zero_at_times, abs(x[i]) % (zero_at_times + 5), sign(-x[i]) + (x[i] >> (i % 32u)));
}
