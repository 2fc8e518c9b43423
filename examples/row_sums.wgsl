// The sum of each row of a matrix, by LANES invocations to a row. LANES and UNROLL are there to be tuned.
//! run: --in matrix=arange:4096 --in sums=zeros:4 --workgroups sums.length

override LANES = 32u; // a power of two
#ifndef UNROLL
#define UNROLL 1
#endif

@group(0) @binding(0) var<storage, read> matrix: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;

var<workgroup> partial: array<f32, LANES>;

@compute @workgroup_size(LANES)
fn row_sums(@builtin(workgroup_id) row: vec3u, @builtin(local_invocation_index) lane: u32) {
    let width = arrayLength(&matrix) / arrayLength(&sums);
    var sum = 0.0;
    for (var column = lane; column < width; column += UNROLL * LANES) {
        #for k in 0..UNROLL
        if column + {{k}}u * LANES < width { sum += matrix[row.x * width + column + {{k}}u * LANES]; }
        #endfor
    }
    partial[lane] = sum;
    for (var half = LANES / 2u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if lane < half { partial[lane] += partial[lane + half]; }
    }
    if lane == 0u { sums[row.x] = partial[0]; }
}
