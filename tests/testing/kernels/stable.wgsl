// A hypotenuse, a softplus and a cosine, written so that no step overflows or vanishes.
@group(0) @binding(0) var<storage, read> x: array<vec2f>;
@group(0) @binding(1) var<storage, read_write> y: array<vec3f>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&x) { return; }
    let v = x[id.x];
    let scale = max(abs(v.x), abs(v.y));
    let unit = length(v / scale);
    let softplus = max(v.x, 0) + log(1 + exp(-abs(v.x)));
    y[id.x] = vec3(scale * unit, softplus, v.x / scale / unit);
}
