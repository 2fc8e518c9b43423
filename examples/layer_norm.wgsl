// Layer normalisation in place: each row gets mean 0 and variance 1, and is then scaled by `gain`.
// One workgroup takes one row, whose length is that of `gain`. network.py calls it.
//! run: --in rows=arange:8 --in gain=ones:4 --workgroups 2

const THREADS = 64u;
const EPSILON = 1e-5;

@group(0) @binding(0) var<storage, read_write> rows: array<f32>;
@group(0) @binding(1) var<storage, read> gain: array<f32>;

var<workgroup> partial: array<f32, THREADS>;

fn workgroup_sum(value: f32, lane: u32) -> f32 {
    partial[lane] = value;
    for (var half = THREADS / 2; half > 0; half /= 2) {
        workgroupBarrier();
        if lane < half {
            partial[lane] += partial[lane + half];
        }
    }
    return workgroupUniformLoad(&partial[0]);
}

@compute @workgroup_size(THREADS)
fn layer_norm(@builtin(workgroup_id) row: vec3u, @builtin(local_invocation_index) lane: u32) {
    let width = arrayLength(&gain);
    let start = row.x * width;

    var sum = 0.0;
    for (var i = lane; i < width; i += THREADS) {
        sum += rows[start + i];
    }
    let mean = workgroup_sum(sum, lane) / f32(width);

    var squares = 0.0;
    for (var i = lane; i < width; i += THREADS) {
        squares += (rows[start + i] - mean) * (rows[start + i] - mean);
    }
    let scale = inverseSqrt(workgroup_sum(squares, lane) / f32(width) + EPSILON);

    for (var i = lane; i < width; i += THREADS) {
        rows[start + i] = (rows[start + i] - mean) * scale * gain[i];
    }
}
