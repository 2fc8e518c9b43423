@group(0) @binding(0) var<storage, read> x: array<vec3u>;
@group(0) @binding(1) var<storage, read_write> y: array<vec3u>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    y[i] = (x[i].zxy << (id % 32u)) + x[i] / (id + 1u) + dot(x[i], id);
}
