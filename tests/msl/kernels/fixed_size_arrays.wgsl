@group(0) @binding(0) var<storage, read> x: array<f32, 128>;
@group(0) @binding(1) var<storage, read_write> y: array<array<i32, 2>, 128>;
@group(0) @binding(2) var<storage, read> one: array<f32, 1>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    y[i] = array(i32(x[i] * 10.0), i32(one[0] * 10.0));
}
