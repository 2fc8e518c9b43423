@group(0) @binding(0) var<storage, read> x: array<i32>;
@group(0) @binding(1) var<storage, read_write> y: array<i32>;

var<workgroup> partial: array<i32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let i = id.x;
    partial[lane] = x[i];
    for (var span = 32u; span > 0u; span /= 2u) {
        workgroupBarrier();
        if lane < span { partial[lane] += partial[lane + span]; }
    }
    y[i] = workgroupUniformLoad(&partial[0]);
}
