// The sum and the maximum of each workgroup's 128 elements, two to an invocation.
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;
@group(0) @binding(2) var<storage, read_write> maxima: array<f32>;

var<workgroup> added: array<f32, 64>;
var<workgroup> largest: array<f32, 64>;

@compute @workgroup_size(64)
fn reduce(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let n = arrayLength(&x);
    var sum = 0.0;
    var most = -3.4e38;
    for (var k = 0u; k < 2; k++) {
        let i = group.x * 128 + k * 64 + lane;
        if i < n {
            sum += x[i];
            most = max(most, x[i]);
        }
    }
    added[lane] = sum;
    largest[lane] = most;
    for (var half = 32u; half > 0; half /= 2) {
        workgroupBarrier();
        if lane < half {
            added[lane] += added[lane + half];
            largest[lane] = max(largest[lane], largest[lane + half]);
        }
    }
    if lane == 0 {
        sums[group.x] = added[0];
        maxima[group.x] = largest[0];
    }
}
