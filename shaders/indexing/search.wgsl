// For each value, counts the keys of a sorted list that come before it. An invocation halves the list for ITEMS
// values at once, so that their loads overlap.
// Defines: those of sort/keys.wgsl; ITEMS; RIGHT, if a key that equals the value counts too.

const THREADS = 256u;

struct Params {
    size: u32,
    length: u32,  // of the list, at least 1
    keys_skip: u32,
    values_skip: u32,
    result_skip: u32,
    flip: u32,
}

#include "sort/keys.wgsl"

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> keys: array<Key>;
@group(0) @binding(2) var<storage, read> values: array<Key>;
@group(0) @binding(3) var<storage, read_write> result: array<u32>;

fn comes_before(place: u32, value: Key) -> bool {
#if RIGHT
    return !precedes(value, ordinal(keys[place]));
#else
    return precedes(ordinal(keys[place]), value);
#endif
}

@compute @workgroup_size(THREADS)
fn search(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    #for k in 0..ITEMS
    let element{{k}} = (group.x * ITEMS + {{k}}u) * THREADS + thread;
    let value{{k}} = ordinal(values[params.values_skip + min(element{{k}}, params.size - 1u)]);
    var low{{k}} = params.keys_skip;
    #endfor
    // Steps that are powers of two would send the first probes of every search to one set of the cache.
    for (var left = params.length; left > 1u;) {
        let part = left / 2u - select(0u, left / 32u + 1u, left >= 64u);
        #for k in 0..ITEMS
        low{{k}} += select(0u, part, comes_before(low{{k}} + part - 1u, value{{k}}));
        #endfor
        left -= part;
    }
    #for k in 0..ITEMS
    if element{{k}} < params.size {
        let count = low{{k}} - params.keys_skip + u32(comes_before(low{{k}}, value{{k}}));
        result[params.result_skip + element{{k}}] = count;
    }
    #endfor
}
