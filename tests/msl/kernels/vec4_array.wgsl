@group(0) @binding(0) var<storage, read> x: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> y: array<vec4f>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    let v = x[i];
    y[i] = v.wzyx * v.xxyy - -v.zwzw * v.y + select(v, vec4f(1.0), v < vec4f(0.0));
}
