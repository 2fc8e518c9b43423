struct Step { by: f32, bits: vec2u }

var<immediate> move_by: Step;
@group(0) @binding(0) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    y[i] += move_by.by + f32(move_by.bits.y % 8u);
}
