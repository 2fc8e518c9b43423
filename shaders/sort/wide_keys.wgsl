// Splits 64-bit keys into two unsigned words, which sort as the keys do if the high word is compared first.
// It works on bits, one key to an invocation, so it needs no 64-bit feature.
// Defines: FLOAT, for float64 in place of int64.

struct Params {
    size: u32,
    source_skip: u32,
    result_skip: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> keys: array<vec2u>;
@group(0) @binding(2) var<storage, read_write> low: array<u32>;
@group(0) @binding(3) var<storage, read_write> high: array<u32>;

const SIGN = 0x80000000u;

fn ordinal(key: vec2u) -> vec2u {
#if FLOAT
    let upper = key.y & ~SIGN;
    if (upper | u32(key.x != 0u)) > 0x7ff00000u {
        return vec2u(0xffffffffu);  // NaN
    }
    if key.y >= SIGN && (upper | key.x) != 0u {
        return ~key;
    }
    return vec2u(key.x, key.y | SIGN);
#else
    return vec2u(key.x, key.y ^ SIGN);
#endif
}

@compute @workgroup_size(256)
fn split_keys(@builtin(global_invocation_id) id: vec3u) {
    if id.x < params.size {
        let words = ordinal(keys[params.source_skip + id.x]);
        low[params.result_skip + id.x] = words.x;
        high[params.result_skip + id.x] = words.y;
    }
}
