// A lopsided three-point stencil through a tile with a halo. The ends repeat outwards.
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

var<workgroup> tile: array<f32, 66>;

fn clamped(i: i32) -> f32 { return x[clamp(i, 0, i32(arrayLength(&x)) - 1)]; }

@compute @workgroup_size(64)
fn stencil(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let i = i32(id.x);
    tile[lane + 1] = clamped(i);
    if lane == 0 { tile[0] = clamped(i - 1); }
    if lane == 63 { tile[65] = clamped(i + 1); }
    workgroupBarrier();
    if id.x < arrayLength(&y) {
        y[i] = 0.25 * tile[lane] - tile[lane + 1] + 0.75 * tile[lane + 2];
    }
}
