// Running totals inside each block of 64 values. It has a bug, which racy_scan.py has the harness find:
// an invocation may overwrite its total before a neighbour has read it. Define MENDED to add the barrier.
//! run: --in values=1,2,3,4

const BLOCK = 64u;

@group(0) @binding(0) var<storage, read> values: array<f32>;
@group(0) @binding(1) var<storage, read_write> totals: array<f32>;

var<workgroup> block: array<f32, BLOCK>;

@compute @workgroup_size(BLOCK)
fn scan(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let inside = id.x < arrayLength(&values);
    if inside {
        block[lane] = values[id.x];
    }
    for (var distance = 1u; distance < BLOCK; distance *= 2u) {
        workgroupBarrier();
        var earlier = 0.0;
        if inside && lane >= distance {
            earlier = block[lane - distance];
        }
#ifdef MENDED
        workgroupBarrier();
#endif
        block[lane] += earlier;
    }
    if inside {
        totals[id.x] = block[lane];
    }
}
