// Sorts values by their lowest four bits, and keeps only those bits.
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<storage, read_write> slots: array<atomic<u32>, 16>;

@compute @workgroup_size(16)
fn clear(@builtin(local_invocation_index) bin: u32) {
    atomicStore(&slots[bin], 0u);
}

@compute @workgroup_size(64)
fn count(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&x) { atomicAdd(&slots[x[id.x] % 16], 1u); }
}

@compute @workgroup_size(16)
fn starts(@builtin(local_invocation_index) bin: u32) {
    var start = 0u;
    for (var k = 0u; k < bin; k++) { start += atomicLoad(&slots[k]); }
    storageBarrier();
    atomicStore(&slots[bin], start);
}

@compute @workgroup_size(64)
fn scatter(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&x) { return; }
    let key = x[id.x] % 16;
    y[atomicAdd(&slots[key], 1u)] = key;
}
