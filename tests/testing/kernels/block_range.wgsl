// How far each value lies below the greatest of its block, and the greatest of all.
@group(0) @binding(0) var<storage, read> x: array<i32>;
@group(0) @binding(1) var<storage, read_write> y: array<i32>;
@group(0) @binding(2) var<storage, read_write> largest: atomic<i32>;
var<workgroup> most: atomic<i32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    let inside = id.x < arrayLength(&x);
    if local == 0 { atomicStore(&most, -2147483647 - 1); }
    workgroupBarrier(); // It is cleared.
    if inside { atomicMax(&most, x[id.x]); }
    workgroupBarrier(); // It is complete.
    if inside { y[id.x] = atomicLoad(&most) - x[id.x]; }
    if local == 0 { atomicMax(&largest, atomicLoad(&most)); }
}
