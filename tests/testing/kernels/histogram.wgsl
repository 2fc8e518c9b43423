// Counts values by their low four bits, first in workgroup memory.
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>, 16>;

var<workgroup> own: array<atomic<u32>, 16>;

@compute @workgroup_size(64)
fn histogram(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    if id.x < arrayLength(&x) {
        let bin = x[id.x] % 16;
        atomicAdd(&own[bin], 1u);
    }
    workgroupBarrier();
    if lane < 16 { atomicAdd(&counts[lane], atomicLoad(&own[lane])); }
}
