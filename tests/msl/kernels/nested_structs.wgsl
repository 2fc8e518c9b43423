struct Inner { id: i32, @size(24) weights: array<f32, 3> }
struct Outer { flag: u32, inner: array<Inner, 2>, turn: mat2x2f }

@group(0) @binding(0) var<storage, read> x: array<Outer>;
@group(0) @binding(1) var<storage, read_write> y: array<Outer>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    y[i] = x[127u - i];
    y[i].inner[i % 2u].weights[i % 3u] = x[i].turn[1][0];
}
