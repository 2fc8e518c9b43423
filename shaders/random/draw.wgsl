// Fills a tensor with random numbers. Counter n gives its bytes from 16 n on, however the work is divided.
// Defines: those of philox.wgsl; KIND (uniform32, uniform16, uniform64, normal32, bits, below32 or below64);
// COUNTERS for each invocation; STATEFUL, to take the key from a generator's state.

#include "philox.wgsl"

const THREADS = 256u;

struct Params {
    key: vec2u,
    low: vec2u,  // the least integer to draw
    range: vec2u,  // how many integers there are to draw from
    first: u32,
    count: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> result: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> state: State;

// A kind that needs more than four words for each counter takes them from further streams.
fn words(counter: u32, stream: u32) -> vec4u {
#if STATEFUL
    return philox(vec4u(counter, stream + 1u, state.draw), state.key);
#else
    return philox(vec4u(counter, stream, 0u, 0u), params.key);
#endif
}

#if KIND == uniform64
#include "elementwise/wide.wgsl"
fn uniform_float64(bits: vec2u) -> vec2u {
    return float_bits(Exact(false, -53, vec2u(bits.x, bits.y >> 11u)), 52, 11);
}
#endif

fn wide_sum(a: vec2u, b: vec2u) -> vec2u {
    return vec2u(a.x + b.x, a.y + b.y + u32(a.x + b.x < a.x));
}

// An integer is the whole part of a random fraction times the range. The fraction has at least 32 bits more than
// the range, so no value is likelier than another by more than a part in 2^32.
fn below32(fraction: vec2u) -> u32 {
    let carry = full_product(fraction.x, params.range.x).y;
    return params.low.x + wide_sum(full_product(fraction.y, params.range.x), vec2u(carry, 0u)).y;
}

fn below64(fraction: vec4u) -> vec2u {
    var carry = vec2u();
    for (var word = 0; word < 4; word++) {
        let lower = wide_sum(full_product(fraction[word], params.range.x), vec2u(carry.x, 0u));
        carry = wide_sum(wide_sum(full_product(fraction[word], params.range.y), vec2u(carry.y, 0u)), vec2u(lower.y, 0u));
    }
    return wide_sum(params.low, carry);
}

fn drawn(counter: u32) -> vec4u {
    let bits = words(counter, 0u);
#if KIND == uniform32
    return bitcast<vec4u>(vec4f(bits >> vec4u(8)) * 0x1p-24f);
#elif KIND == uniform16
    // Only as many bits as float16 has, so that converting cannot round up to 1.
    return bitcast<vec4u>(vec4f(bits >> vec4u(21)) * 0x1p-11f);
#elif KIND == uniform64
    return vec4u(uniform_float64(bits.xy), uniform_float64(bits.zw));
#elif KIND == normal32
    return bitcast<vec4u>(normals(bits));
#elif KIND == below32
    let more = words(counter, 1u);
    return vec4u(below32(bits.xy), below32(bits.zw), below32(more.xy), below32(more.zw));
#elif KIND == below64
    return vec4u(below64(bits), below64(words(counter, 1u)));
#else
    return bits;
#endif
}

@compute @workgroup_size(THREADS)
fn draw(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
#for step in 0..COUNTERS
    {
        let index = (group.x * COUNTERS + step) * THREADS + thread;
        if index < params.count { result[index] = drawn(params.first + index); }
    }
#endfor
}

@compute @workgroup_size(1)
fn advance() {
    state.draw = wide_sum(state.draw, vec2u(1u, 0u));
}
