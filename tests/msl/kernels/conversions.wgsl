@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read> n: array<i32>;
@group(0) @binding(2) var<storage, read_write> y: array<vec4i>;
@group(0) @binding(3) var<storage, read_write> z: array<vec2f>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    y[i] = vec4i(vec2i(vec2f(x[i], -x[i]) * 100.0), i32(u32(abs(x[i]) * 9.0)), i32(x[i] > 0.0));
    z[i] = vec2f(f32(n[i]), bitcast<f32>(bitcast<u32>(x[i]) ^ 0x80000000u));
}
