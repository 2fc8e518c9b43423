// Classifying, comparing and dividing floats as NumPy does, whatever the driver assumes about NaN.
// FLOATS counts the types in use, FLOAT0 and FLOAT1, and each function's name ends in its type.

#include "../elements.wgsl"

#for i in 0..FLOATS
#define F FLOAT{{i}}

#if F == f32
fn is_finite_f32(x: f32) -> bool { return magnitude_bits(x) < INFINITY_BITS; }
fn is_zero_f32(x: f32) -> bool { return magnitude_bits(x) == 0u; }
// Finite and not zero, in one comparison. Doubling the bits drops the sign.
fn is_ordinary_f32(x: f32) -> bool { return 2u * bitcast<u32>(x) - 2u < 2u * INFINITY_BITS - 2u; }
fn abs_f32(x: f32) -> f32 { return bitcast<f32>(magnitude_bits(x)); }
fn signed_f32(x: f32, negative: bool) -> f32 {
    return bitcast<f32>(magnitude_bits(x) | select(0u, SIGN_BIT, negative));
}
#else
// Narrowing keeps NaN and the sign, and needs no 64-bit integers.
fn is_nan_f64(x: f64) -> bool { return is_nan_f32(f32(x)); }
fn is_finite_f64(x: f64) -> bool { return !is_nan_f64(x) & (abs(x) <= 1.7976931348623157e308); }
fn is_zero_f64(x: f64) -> bool { return !is_nan_f64(x) & (x == 0); }
fn is_ordinary_f64(x: f64) -> bool { return is_finite_f64(x) & (x != 0); }
fn abs_f64(x: f64) -> f64 { return abs(x); }
fn signed_f64(x: f64, negative: bool) -> f64 { return select(abs(x), -abs(x), negative); }

// The nearest float16. Rounding to odd first keeps the second rounding from meeting a false tie.
// `near` is f32(x), sealed, because a driver may take f64(f32(x)) for x.
fn half_from_f64(x: f64, near: f32) -> u32 {
    if magnitude_bits(near) >= INFINITY_BITS || f64(near) == x { return half_from_f32(near); }
    return half_from_f32(bitcast<f32>((bitcast<u32>(near) - u32(abs(f64(near)) > abs(x))) | 1u));
}
#endif

fn nan_{{F}}() -> F { return F(f32_from_bits(NAN_BITS)); }
fn infinity_{{F}}() -> F { return F(f32_from_bits(INFINITY_BITS)); }
fn is_infinite_{{F}}(x: F) -> bool { return !is_finite_{{F}}(x) & !is_nan_{{F}}(x); }
fn is_negative_{{F}}(x: F) -> bool { return bitcast<u32>(f32(x)) >= SIGN_BIT; }
fn copysign_{{F}}(x: F, like: F) -> F { return signed_{{F}}(x, is_negative_{{F}}(like)); }
fn ordered_{{F}}(a: F, b: F) -> bool { return !is_nan_{{F}}(a) & !is_nan_{{F}}(b); }
fn maximum_{{F}}(a: F, b: F) -> F { return select(b, a, is_nan_{{F}}(a) | (!is_nan_{{F}}(b) & (a > b))); }
fn minimum_{{F}}(a: F, b: F) -> F { return select(b, a, is_nan_{{F}}(a) | (!is_nan_{{F}}(b) & (a < b))); }

fn sign_{{F}}(x: F) -> F {
    return select(select(copysign_{{F}}(1, x), F(0), is_zero_{{F}}(x)), x, is_nan_{{F}}(x));
}

// `rounded` is x made whole by a built-in, which may lose the sign of a zero or mangle what is not finite.
fn whole_{{F}}(rounded: F, x: F) -> F {
    return select(x, copysign_{{F}}(rounded, x), is_finite_{{F}}(x));
}

fn floor_{{F}}(x: F) -> F { return whole_{{F}}(floor(x), x); }
fn ceil_{{F}}(x: F) -> F { return whole_{{F}}(ceil(x), x); }

// Mesa's trunc and round leave an f64 over 2^24 as it is, so these two use floor.
fn trunc_{{F}}(x: F) -> F { return whole_{{F}}(floor(abs(x)), x); }
fn is_odd_{{F}}(whole: F) -> bool { return floor(whole * 0.5) != whole * 0.5; }

fn round_{{F}}(x: F) -> F {
    let below = floor(abs(x));
    let rest = abs(x) - below;
    return whole_{{F}}(select(below, below + 1, (rest > 0.5) | ((rest == 0.5) & is_odd_{{F}}(below))), x);
}

fn divide_{{F}}(a: F, b: F) -> F {
#if F == f32 && FAST_MATH
    // Fast math may refine a reciprocal by a step that makes NaN of an infinite divisor.
    let quotient = select(a / b, a * signed_f32(0, is_negative_f32(b)), is_infinite_f32(b));
#else
    let quotient = a / b;
#endif
#if F == f32 && REFINES
    // A GPU multiplies by an approximate reciprocal, and one Newton step makes 6 / 3 come out as 2.
    let refined = fma(fma(-quotient, b, a), 1 / b, quotient);
    return select(quotient, refined, is_ordinary_f32(refined));
#else
    return quotient;
#endif
}

fn sqrt_{{F}}(x: F) -> F {
    var root = sqrt(x);
#if F == f32 && REFINES
    let refined = fma(fma(-root, root, x), 0.5 / root, root);
    root = select(root, refined, is_finite_f32(refined));
#endif
    return select(select(x, root, is_ordinary_{{F}}(x)), nan_{{F}}(), x < 0);
}

// x itself, if it is at most 4096. A driver cannot know that, so it cannot merge the sums on either side.
fn pinned_{{F}}(x: F) -> F { return min(x, 4096); }

// A positive, finite value is fraction * 2^exponent, with the fraction from 0.5 up to 1.
struct Parts_{{F}} { fraction: F, exponent: i32 }

fn split_{{F}}(x: F) -> Parts_{{F}} {
#if F == f32
    let parts = frexp(x);
    return Parts_f32(parts.fract, parts.exp);
#else
    // naga gives frexp of an f64 a 64-bit exponent, which SPIR-V does not allow.
    var parts = Parts_f64(x, 0);
    if x < 0x1p-512 { parts = Parts_f64(x * 0x1p512, -512); }
#for step in 0..10
#define PLACES {{512 >> step}}
    if parts.fraction >= 0x1p{{PLACES - 1}} {
        parts = Parts_f64(parts.fraction * 0x1p-{{PLACES}}, parts.exponent + PLACES);
    } else if parts.fraction < 0x1p-{{PLACES}} {
        parts = Parts_f64(parts.fraction * 0x1p{{PLACES}}, parts.exponent - PLACES);
    }
#endfor
    if parts.fraction >= 1 { return Parts_f64(parts.fraction * 0.5, parts.exponent + 1); }
    return parts;
#endif
}

// x times 2^n. Each half of n is an exponent that the type has, which some drivers need of ldexp.
fn scaled_{{F}}(x: F, n: i32) -> F {
    let half = n >> 1u;
#if F == f32
    // Adding to the exponent's bits is safe for an x near 1, and no driver can reorder it.
    return bitcast<f32>(bitcast<i32>(x) + (half << 23u)) * bitcast<f32>((n - half + 127) << 23u);
#else
    return ldexp(x, half) * ldexp(f64(1), n - half);
#endif
}

fn hypot_{{F}}(a: F, b: F) -> F {
    if is_infinite_{{F}}(a) | is_infinite_{{F}}(b) { return infinity_{{F}}(); }
    if !ordered_{{F}}(a, b) { return nan_{{F}}(); }
    let large = max(abs(a), abs(b));
    if large == 0 { return 0; }
    let ratio = divide_{{F}}(min(abs(a), abs(b)), large);
    return large * sqrt_{{F}}(1 + ratio * ratio);
}
#endfor
