@group(0) @binding(0) var<storage, read_write> y: array<atomic<u32>>;

var<workgroup> own: array<atomic<u32>, 64>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let i = id.x;
    while !atomicCompareExchangeWeak(&own[lane], 0u, i + 5u).exchanged {}
    let old = atomicLoad(&y[i]);
    while !atomicCompareExchangeWeak(&y[i], old, old / 2u + atomicLoad(&own[lane])).exchanged {}
}
