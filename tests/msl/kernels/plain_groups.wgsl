@group(2) @binding(0) var<storage, read_write> y: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(1) @binding(0) var<storage, read> c: array<f32>;
@group(1) @binding(1) var<uniform> d: vec4f;
@group(0) @binding(0) var<storage, read> a: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    y[i] = c[i] + 10.0 * b[i] + 100.0 * a[i] + d.w;
}
