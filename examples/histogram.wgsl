// Counts values in equal bins from `low` to `high`, and ignores the rest. A workgroup counts in its own
// memory first, so that few atomic additions reach the shared result.
//   metalwgsl run examples/histogram.wgsl --in values=data.csv:height --in bounds=140,210
//! run: --in values=randn:100000 --in bounds.low=-4 --in bounds.high=4

#ifndef BINS
#define BINS 16
#endif

struct Bounds {
    low: f32,
    high: f32,
}

const THREADS = 256u;

@group(0) @binding(0) var<storage, read> values: array<f32>;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>, BINS>;
@group(0) @binding(2) var<uniform> bounds: Bounds;

var<workgroup> own_counts: array<atomic<u32>, BINS>;  // Workgroup memory starts at zero.

@compute @workgroup_size(THREADS)
fn histogram(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    if id.x < arrayLength(&values) {
        let value = values[id.x];
        if value >= bounds.low && value <= bounds.high {
            let bin = u32((value - bounds.low) / (bounds.high - bounds.low) * BINS);
            atomicAdd(&own_counts[min(bin, BINS - 1)], 1u);
        }
    }
    workgroupBarrier();
    for (var bin = lane; bin < BINS; bin += THREADS) {
        atomicAdd(&counts[bin], atomicLoad(&own_counts[bin]));
    }
}
