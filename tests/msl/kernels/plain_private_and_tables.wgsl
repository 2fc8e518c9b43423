const WEIGHTS = array(0.25, 0.5, 0.25);
const AXIS = vec3f(1.0, 2.0, 3.0);
var<private> calls: f32 = 1.0;
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

fn count() -> f32 {
    calls += 1.0;
    return calls;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    var local = array(x[i], count(), count());
    local[i % 3u] *= WEIGHTS[i % 3u];
    y[i] = dot(AXIS, vec3f(local[0], local[1], local[2]));
}
