// An exclusive prefix sum of any length, by one workgroup that carries a total from tile to tile.
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;

var<workgroup> tile: array<u32, 64>;

@compute @workgroup_size(64)
fn scan(@builtin(local_invocation_index) lane: u32) {
    let n = arrayLength(&x);
    var carry = 0u;
    for (var start = 0u; start < n; start += 64) {
        var own = 0u;
        if start + lane < n { own = x[start + lane]; }
        tile[lane] = own;
        for (var step = 1u; step < 64; step *= 2) {
            workgroupBarrier();
            var earlier = 0u;
            if lane >= step { earlier = tile[lane - step]; }
            workgroupBarrier(); // All have read.
            tile[lane] += earlier;
        }
        workgroupBarrier();
        if start + lane < n { y[start + lane] = carry + tile[lane] - own; }
        carry += tile[63];
        workgroupBarrier(); // The tile is free.
    }
}
