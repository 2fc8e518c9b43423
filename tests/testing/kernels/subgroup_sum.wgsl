// The sum of each block of 256 values: each subgroup adds its own, and one invocation adds those.
@group(0) @binding(0) var<storage, read> x: array<i32>;
@group(0) @binding(1) var<storage, read_write> sums: array<i32>;
var<workgroup> partial: array<i32, 64>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) local: u32,
        @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_size) size: u32) {
    let own = subgroupAdd(select(0, x[id.x], id.x < arrayLength(&x)));
    if lane == 0 { partial[local / size] = own; }
    workgroupBarrier();
    if local == 0 {
        var total = 0;
        for (var k = 0u; k < 256 / size; k++) { total += partial[k]; }
        sums[id.x / 256] = total;
    }
}
