@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

fn at(i: u32) -> f32 { return x[i % 128u]; }
fn blur(i: u32) -> f32 { return at(i) + at(i + 1u); }

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    y[i] = blur(i);
}
