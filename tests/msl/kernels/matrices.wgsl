@group(0) @binding(0) var<storage, read> x: array<mat3x3f>;
@group(0) @binding(1) var<uniform> m: mat4x3f;
@group(0) @binding(2) var<storage, read_write> y: array<mat3x3f>;
@group(0) @binding(3) var<storage, read_write> z: array<vec4f>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    y[i] = transpose(x[i]) * x[i] + x[i] * determinant(x[i]);
    z[i] = (m * vec4f(x[i][1], 1.0)) * m;
}
