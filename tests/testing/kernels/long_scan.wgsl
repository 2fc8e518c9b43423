// Running totals in three passes: in each block, over the blocks' totals, and adding those back.
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<storage, read_write> totals: array<u32>;
var<workgroup> tile: array<u32, 64>;

fn scanned(value: u32, lane: u32) -> u32 {
    var sum = value;
    for (var step = 1u; step < 64; step *= 2) {
        tile[lane] = sum;
        workgroupBarrier();
        if lane >= step { sum += tile[lane - step]; }
        workgroupBarrier();
    }
    return sum;
}

@compute @workgroup_size(64)
fn blocks(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let sum = scanned(select(0u, x[id.x], id.x < arrayLength(&x)), lane);
    if id.x < arrayLength(&y) { y[id.x] = sum; }
    if lane == 63 { totals[id.x / 64] = sum; }
}

@compute @workgroup_size(64)
fn spine(@builtin(local_invocation_index) lane: u32) {
    var carry = 0u;
    for (var start = 0u; start < arrayLength(&totals); start += 64) {
        let k = start + lane;
        let sum = carry + scanned(select(0u, totals[k], k < arrayLength(&totals)), lane);
        if k < arrayLength(&totals) { totals[k] = sum; }
        tile[lane] = sum;
        carry = workgroupUniformLoad(&tile[63]);
    }
}

@compute @workgroup_size(64)
fn add(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= 64 && id.x < arrayLength(&y) { y[id.x] += totals[id.x / 64 - 1]; }
}
