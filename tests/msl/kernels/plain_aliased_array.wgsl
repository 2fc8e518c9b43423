alias Floats = array<f32>;

@group(0) @binding(0) var<storage, read> x: Floats;
@group(0) @binding(1) var<storage, read_write> y: Floats;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    y[i] = -x[i];
}
