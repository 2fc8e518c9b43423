// The root mean square of each four half-precision values, worked out in single precision.
enable f16;
@group(0) @binding(0) var<storage, read> x: array<vec4h>;
@group(0) @binding(1) var<storage, read_write> y: array<f16>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&x) { return; }
    let v = vec4f(x[id.x]);
    y[id.x] = f16(sqrt(dot(v, v) / 4));
}
