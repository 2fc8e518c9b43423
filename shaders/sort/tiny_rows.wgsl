// Sorts rows so short that each invocation can count the keys that come before its own.
// A workgroup takes as many whole rows as it has invocations for.
// Defines: those of keys.wgsl; WRITES_INDICES, in place of the keys.

const THREADS = 256u;

struct Params {
    size: u32,
    row_length: u32,
    tile_size: u32,
    source_skip: u32,
    result_skip: u32,
    flip: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> result: array<u32>;

#include "keys.wgsl"

var<workgroup> ordinals: array<u32, THREADS>;

@compute @workgroup_size(THREADS)
fn sort_tiny_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let start = group.x * params.tile_size;
    let size = min(params.tile_size, params.size - start);
    let key = keys[params.source_skip + start + min(thread, size - 1u)];
    let own = ordinal(key);
    ordinals[thread] = own;
    workgroupBarrier();
    if thread >= size {
        return;
    }
    let place = thread % params.row_length;
    let row_start = thread - place;
    var rank = 0u;
    for (var i = 0u; i < params.row_length; i++) {
        let other = ordinals[row_start + i];
        rank += u32((other < own) | ((other == own) & (i < place)));
    }
#if WRITES_INDICES
    result[params.result_skip + start + row_start + rank] = place;
#else
    result[params.result_skip + start + row_start + rank] = key;
#endif
}
