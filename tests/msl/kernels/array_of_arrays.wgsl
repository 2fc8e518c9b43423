@group(0) @binding(0) var<storage, read> x: array<array<f32, 3>>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    let row = x[i];
    y[i] = row[0] + row[2] * x[i][i % 3u];
}
