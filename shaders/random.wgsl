// Uniform or normal random numbers from Philox4x32-10 (Salmon and others, 2011).
// Counter n gives elements 4n to 4n + 3, or 2n and 2n + 1 of float64, however the work is divided.
// Defines: KIND (uniform32, uniform16, uniform64 or normal32), WIDTH, COUNTERS for each invocation, and
// HAS_U64 where the adapter can multiply 64-bit integers.

struct Params {
    key: vec2u,
    first: u32,
    count: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> result: array<vec4u>;

const MULTIPLIERS = vec2u(0xd2511f53, 0xcd9e8d57);
const KEY_STEP = vec2u(0x9e3779b9, 0xbb67ae85);

// The low word, then the high one.
fn full_product(a: u32, b: u32) -> vec2u {
#if HAS_U64
    let product = u64(a) * u64(b);
    return vec2u(u32(product), u32(product >> 32u));
#else
    let middle = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let other = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
    return vec2u(a * b, (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other >> 16u));
#endif
}

fn philox(counter: u32) -> vec4u {
    var state = vec4u(counter, 0u, 0u, 0u);
    var key = params.key;
#for round in 0..10
    {
        let a = full_product(state.x, MULTIPLIERS.x);
        let b = full_product(state.z, MULTIPLIERS.y);
        state = vec4u(b.y ^ state.y ^ key.x, b.x, a.y ^ state.w ^ key.y, a.x);
        key += KEY_STEP;
    }
#endfor
    return state;
}

#if KIND == uniform64
#include "elementwise/wide.wgsl"
fn uniform_float64(bits: vec2u) -> vec2u {
    return float_bits(Exact(false, -53, vec2u(bits.x, bits.y >> 11u)), 52, 11);
}
#endif

fn shaped(bits: vec4u) -> vec4u {
#if KIND == uniform32
    return bitcast<vec4u>(vec4f(bits >> vec4u(8)) * 0x1p-24f);
#elif KIND == uniform16
    // Only as many bits as float16 has, so that converting cannot round up to 1.
    return bitcast<vec4u>(vec4f(bits >> vec4u(21)) * 0x1p-11f);
#elif KIND == uniform64
    return vec4u(uniform_float64(bits.xy), uniform_float64(bits.zw));
#else
    // Box and Muller's transform. The argument of log2 is never 0, and `max` absorbs its error near 1.
    let level = log2(vec2f(bits.xz | vec2u(1)) * 0x1p-32f);
    let radius = sqrt(max(level * -1.3862943611198906, vec2f()));
    let angle = vec2f(bitcast<vec2i>(bits.yw)) * (3.141592653589793 * 0x1p-31f);
    return bitcast<vec4u>(radius.xxyy * vec4f(cos(angle.x), sin(angle.x), cos(angle.y), sin(angle.y)));
#endif
}

@compute @workgroup_size(WIDTH)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
#for step in 0..COUNTERS
    {
        let index = (group.x * COUNTERS + step) * WIDTH + thread;
        if index < params.count { result[index] = shaped(philox(params.first + index)); }
    }
#endfor
}
