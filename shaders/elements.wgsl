// What every tensor shader may need of single elements: NaN and infinity, and the types that share a word.
// Drivers assume that NaN never occurs and fold `x != x` away, so these work on bits.
// Define T as a WGSL scalar type to get `is_nan(x: T)` too.

const SIGN_BIT = 0x80000000u;
const INFINITY_BITS = 0x7f800000u;
const NAN_BITS = 0x7fc00000u;

// WGSL refuses a constant that is not finite, and a function's parameter is not a constant.
fn f32_from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }
fn magnitude_bits(x: f32) -> u32 { return bitcast<u32>(x) & ~SIGN_BIT; }
fn is_nan_f32(x: f32) -> bool { return magnitude_bits(x) > INFINITY_BITS; }

#ifdef T
fn is_nan(x: T) -> bool {
#if T == f32 || T == f16 || T == f64
    return is_nan_f32(f32(x));
#else
    return false;
#endif
}
#endif

// Element `index` of a bool or uint8 array, given the word at `index / 4`.
fn byte_in(word: u32, index: u32) -> u32 { return (word >> (8u * (index & 3u))) & 0xffu; }

// The value of a float16 in the low 16 bits. Unlike unpack2x16float, it keeps subnormals everywhere.
fn f32_from_half(half: u32) -> f32 {
    let magnitude = half & 0x7fffu;
    let rebias = select(0x38000000u, 0x70000000u, magnitude >= 0x7c00u);
    let subnormal = bitcast<u32>(f32(magnitude) * 0x1p-24f);
    let bits = select((magnitude << 13u) + rebias, subnormal, magnitude < 0x400u);
    return bitcast<f32>(bits | ((half & 0x8000u) << 16u));
}

// The nearest bfloat16, ties to even, in the high 16 bits.
fn bfloat_from_f32(x: f32) -> u32 {
    let bits = bitcast<u32>(x);
    return select(bits + 0x7fffu + ((bits >> 16u) & 1u), bits | NAN_BITS, is_nan_f32(x)) & 0xffff0000u;
}

// The bits of the nearest float16, ties to even. A driver's own conversion may truncate or saturate.
fn half_from_f32(x: f32) -> u32 {
    let magnitude = magnitude_bits(x);
    let normal = (magnitude - 0x38000000u + 0xfffu + ((magnitude >> 13u) & 1u)) >> 13u;
    let subnormal = u32(round(bitcast<f32>(min(magnitude, 0x38800000u)) * 0x1p24f));
    let rounded = select(min(normal, 0x7c00u), subnormal, magnitude < 0x38800000u);
    return select(rounded, 0x7e00u, magnitude > INFINITY_BITS) | ((bitcast<u32>(x) >> 16u) & 0x8000u);
}
