@id(7) override scale: f32 = 2.0;
override size: u32 = 64;
override shifted: bool = false;
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

var<workgroup> tile: array<f32, size>;

@compute @workgroup_size(size)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let i = id.x;
    tile[lane] = x[i] * scale;
    workgroupBarrier();
    y[i] = tile[select(lane, (lane + 1u) % size, shifted)];
}
