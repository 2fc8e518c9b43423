@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

fn cube(v: f32) -> f32 { return v * v * v; }
fn bump(p: ptr<function, f32>) { *p += 1.0; }

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    var v = cube(x[i]);
    bump(&v);
    y[i] = v;
}
