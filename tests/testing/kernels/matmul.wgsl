// c = a b, through tiles of 8 by 8.
struct Dims { m: u32, k: u32, n: u32 }

@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> dims: Dims;

var<workgroup> left: array<array<f32, 8>, 8>;
var<workgroup> right: array<array<f32, 8>, 8>;

@compute @workgroup_size(8, 8)
fn matmul(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) lane: vec3u) {
    let row = id.y;
    let column = id.x;
    var sum = 0.0;
    for (var tile = 0u; tile < (dims.k + 7) / 8; tile++) {
        let depth = tile * 8 + lane.xy;
        left[lane.y][lane.x] = 0.0;
        right[lane.y][lane.x] = 0.0;
        if row < dims.m && depth.x < dims.k { left[lane.y][lane.x] = a[row * dims.k + depth.x]; }
        if column < dims.n && depth.y < dims.k { right[lane.y][lane.x] = b[depth.y * dims.n + column]; }
        workgroupBarrier(); // The tiles are full.
        for (var i = 0u; i < 8; i++) { sum += left[lane.y][i] * right[i][lane.x]; }
        workgroupBarrier(); // The tiles are free.
    }
    if row < dims.m && column < dims.n { c[row * dims.n + column] = sum; }
}
