@group(0) @binding(0) var<storage, read> x: array<vec3f>;
@group(0) @binding(1) var<storage, read_write> y: array<vec3f>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    y[i] = normalize(cross(x[i], x[(i + 1u) % 128u]));
    y[i][i % 3u] += length(x[i].xz);
}
