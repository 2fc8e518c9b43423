enable f16;

struct Pair { direction: vec3h, weight: f16 }

@group(0) @binding(0) var<storage, read> x: array<Pair>;
@group(0) @binding(1) var<storage, read_write> y: array<vec4h>;
@group(0) @binding(2) var<storage, read_write> z: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    y[i] = vec4h(x[i].direction * x[i].weight, max(x[i].weight, 0.5h) + 1.5h);
    z[i] = f32(-x[i].weight) * 0.001;
}
