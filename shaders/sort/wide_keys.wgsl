// Splits 64-bit keys into two unsigned words, which sort as the keys do if the high word is compared first.
// It takes one key to an invocation. Defines: those of keys.wgsl.

struct Params {
    size: u32,
    source_skip: u32,
    result_skip: u32,
    flip: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> keys: array<vec2u>;
@group(0) @binding(2) var<storage, read_write> low: array<u32>;
@group(0) @binding(3) var<storage, read_write> high: array<u32>;

#include "keys.wgsl"

@compute @workgroup_size(256)
fn split_keys(@builtin(global_invocation_id) id: vec3u) {
    if id.x < params.size {
        let words = ordinal(keys[params.source_skip + id.x]);
        low[params.result_skip + id.x] = words.x;
        high[params.result_skip + id.x] = words.y;
    }
}
