// The values in reverse order, by one workgroup, a tile at a time.
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
var<workgroup> tile: array<f32, 2048>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) local: u32) {
    let n = arrayLength(&x);
    for (var start = 0u; start < n; start += 2048) {
        let count = min(n - start, 2048);
        for (var k = local; k < count; k += 256) { tile[k] = x[start + k]; }
        workgroupBarrier();
        for (var k = local; k < count; k += 256) { y[n - start - count + k] = tile[count - 1 - k]; }
        workgroupBarrier();
    }
}
