// Running totals in each block of 128 values: by shuffles in each subgroup, then across the subgroups.
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
var<workgroup> totals: array<u32, 32>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) local: u32,
        @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_size) size: u32) {
    var sum = x[id.x];
    for (var step = 1u; step < size; step *= 2) {
        let before = subgroupShuffleUp(sum, step);
        if lane >= step { sum += before; }
    }
    if lane == size - 1 { totals[local / size] = sum; }
    workgroupBarrier();
    for (var k = 0u; k < local / size; k++) { sum += totals[k]; }
    if id.x < arrayLength(&y) { y[id.x] = sum; }
}
