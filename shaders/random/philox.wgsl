// Random bits from Philox4x32-10 (Salmon and others, 2011), which makes four words of a counter and a key.
// Defines: HAS_U64, where the adapter can multiply 64-bit integers.

// A generator's state. The number of the draw is half of every counter, so no two draws share any.
struct State {
    key: vec2u,
    draw: vec2u,
}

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

fn philox(counter: vec4u, first_key: vec2u) -> vec4u {
    var state = counter;
    var key = first_key;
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

// Four standard normal values, by Box and Muller's transform.
fn normals(bits: vec4u) -> vec4f {
    // The argument of log2 is never 0, and `max` absorbs its error near 1.
    let level = log2(vec2f(bits.xz | vec2u(1)) * 0x1p-32f);
    let radius = sqrt(max(level * -1.3862943611198906, vec2f()));
    let angle = vec2f(bitcast<vec2i>(bits.yw)) * (3.141592653589793 * 0x1p-31f);
    return radius.xxyy * vec4f(cos(angle.x), sin(angle.x), cos(angle.y), sin(angle.y));
}
