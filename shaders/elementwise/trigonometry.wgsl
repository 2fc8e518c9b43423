// The circular functions and their inverses, from series. WGSL promises its own only an absolute error of
// 2^-11, and that only between -pi and pi.

#include "floats.wgsl"

const PI = 3.14159265358979323846;
const SQRT3 = 1.73205080756887729353;
// The bits of 2 / pi, after 96 zeros that stand before the point.
const BITS_BEFORE_POINT = 96;
const TWO_OVER_PI = array<u32, 41>(
    0x00000000, 0x00000000, 0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599,
    0x3c439041, 0xfe5163ab, 0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c,
    0xb129a73e, 0xe88235f5, 0x2ebb4484, 0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b,
    0xbdf9283b, 0x1ff897ff, 0xde05980f, 0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66,
    0x9e5fea2d, 0x7527bac7, 0xebe5f17b, 0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046,
    0xfc7b6bab,
);

// The 12 bits of 2 / pi that start `first` places after the point.
fn digit_of_two_over_pi(first: i32) -> u32 {
    let place = u32(first + BITS_BEFORE_POINT);
    let high = TWO_OVER_PI[place / 32u] << (place % 32u);
    let low = (TWO_OVER_PI[place / 32u + 1u] >> 1u) >> (31u - place % 32u);
    return (high | low) >> 20u;
}

#for i in 0..FLOATS
#define F FLOAT{{i}}
// The parts of pi / 2 are short enough that their multiples are exact for angles up to NEAR_ANGLE.
// An f64's significand has DIGITS digits of 12 bits.
#if F == f32
#define NEAR_ANGLE 4096
#define HALF_PI_PARTS 1.57080078125, -4.453584551811218e-06, -8.706138032721356e-10, 6.223372171896613e-14
#define SINE_TERMS 5
#define ARCTANGENT_TERMS 7
#else
#define NEAR_ANGLE 1048576
#define HALF_PI_PARTS 1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32
#define DIGITS 5
#define SINE_TERMS 9
#define ARCTANGENT_TERMS 15
#endif

// An angle as quarter turns, and a rest of at most an eighth of a turn either way.
struct Angle_{{F}} { quarters: u32, rest: F }

// Long multiplication by the digits of 2 / pi that matter at this exponent: Payne and Hanek's reduction.
#if F == f32
fn high_word_of_product(significand: u32, word: u32) -> u32 {
    let low = (significand & 0xffffu) * (word >> 16u) + (((significand & 0xffffu) * (word & 0xffffu)) >> 16u);
    let middle = (significand >> 16u) * (word & 0xffffu) + (low & 0xffffu);
    return (significand >> 16u) * (word >> 16u) + (low >> 16u) + (middle >> 16u);
}

// It has no loop and no table lookup, since Mesa takes seconds to compile a few copies of those.
fn reduce_far_f32(size: f32) -> Angle_f32 {
    let significand = (bitcast<u32>(size) & 0x7fffffu) | 0x800000u;
    let place = (bitcast<u32>(size) >> 23u) - 56u; // of the first bit that adds less than a whole turn
    var words = vec4u();
#for w in 2..7
    const from{{w}} = vec4u(TWO_OVER_PI[{{w}}], TWO_OVER_PI[{{w + 1}}], TWO_OVER_PI[{{w + 2}}], TWO_OVER_PI[{{w + 3}}]);
    words = select(words, from{{w}}, place / 32u == {{w}}u);
#endfor
    let digits = (words.xyz << vec3u(place % 32u)) | ((words.yzw >> vec3u(1u)) >> vec3u(31u - place % 32u));
    let carried = high_word_of_product(significand, digits.z);
    let low = significand * digits.y + carried;
    let high = significand * digits.x + high_word_of_product(significand, digits.y) + u32(low < carried);
    // Two bits count quarter turns. Past half of one, the rest is what it lacks of the next.
    let is_past_half = (high & 0x20000000u) != 0u;
    let flip = select(0u, ~0u, is_past_half);
    let rest = (f32((high ^ flip) & 0x3fffffffu) + f32(low ^ flip) * 0x1p-32f) * (0x1p-30 * PI / 2);
    return Angle_f32((high >> 30u) + u32(is_past_half), select(rest, -rest, is_past_half));
}
#else
fn reduce_far_{{F}}(size: F) -> Angle_{{F}} {
    let parts = split_{{F}}(size);
    var digits: array<u32, DIGITS>;
    var left = parts.fraction;
    for (var d = 0; d < DIGITS; d++) {
        digits[d] = u32(left * 4096);
        left = left * 4096 - F(digits[d]);
    }
    var sum = 0u;
    var above = F(0);  // the fraction of a quarter turn, and below, what it lacks of a whole one
    var below = F(0);
    for (var column = 2 * DIGITS + 3; column >= 0; column--) {
        sum >>= 12u;
        for (var d = 0; d < DIGITS; d++) {
            sum += digits[d] * digit_of_two_over_pi(parts.exponent + 12 * (column - d - 2));
        }
        if column > 0 {
            above = (above + F(sum & 0xfffu)) / 4096;
            below = (below + F(~sum & 0xfffu)) / 4096;
        }
    }
    return Angle_{{F}}(sum + u32(above > 0.5), select(above, -below, above > 0.5) * (PI / 2));
}
#endif

fn reduce_{{F}}(x: F) -> Angle_{{F}} {
    let is_finite = is_finite_{{F}}(x);
    let size = select(F(0), abs(x), is_finite);
    let near = min(size, NEAR_ANGLE);
    let quarters = round(near * (2 / PI));
    let half_pi = array<F, 4>(HALF_PI_PARTS);
    var rest = near;
#for part in 0..4
    rest = pinned_{{F}}(fma(quarters, -half_pi[part], rest));
#endfor
    var angle = Angle_{{F}}(u32(quarters), select(nan_{{F}}(), rest, is_finite));
    if size > NEAR_ANGLE { angle = reduce_far_{{F}}(size); }
    return angle;
}

fn sine_{{F}}(quarters: u32, rest: F) -> F {
    let is_cosine = (quarters & 1u) != 0u;
    var sum = F(1);
#for n in 0..SINE_TERMS
#define K {{2 * (SINE_TERMS - n)}}
    sum = 1 - sum * (rest * rest * select(F(1.0 / (K * (K + 1))), F(1.0 / (K * (K - 1))), is_cosine));
#endfor
    let value = select(sum * rest, sum, is_cosine);
    return select(value, -value, (quarters & 2u) != 0u);
}

// An odd function's value at x, given its value at |x|.
fn odd_{{F}}(value: F, x: F) -> F {
    return signed_{{F}}(value, (value < 0) != is_negative_{{F}}(x));
}

fn sin_{{F}}(x: F) -> F {
    let angle = reduce_{{F}}(x);
    return odd_{{F}}(sine_{{F}}(angle.quarters, angle.rest), x);
}

fn cos_{{F}}(x: F) -> F {
    let angle = reduce_{{F}}(x);
    return sine_{{F}}(angle.quarters + 1u, angle.rest);
}

fn tan_{{F}}(x: F) -> F {
    let angle = reduce_{{F}}(x);
    return odd_{{F}}(sine_{{F}}(angle.quarters, angle.rest) / sine_{{F}}(angle.quarters + 1u, angle.rest), x);
}

// For a slope from 0 to 1. Turning back by pi / 6 keeps the series short.
fn arctangent_{{F}}(slope: F) -> F {
    let turned = slope > 2 - SQRT3;
    let t = select(slope, (slope * SQRT3 - 1) / (slope + SQRT3), turned);
    var sum = F(0);
#for n in 1..ARCTANGENT_TERMS
    sum = (1.0 / {{2 * (ARCTANGENT_TERMS - n) + 1}} - sum) * (t * t);
#endfor
    return t - t * sum + select(F(0), F(PI / 6), turned);
}

fn atan2_{{F}}(y: F, x: F) -> F {
    if !ordered_{{F}}(x, y) { return nan_{{F}}(); }
    let small = min(abs(x), abs(y));
    let large = max(abs(x), abs(y));
    let slope = select(select(small / large, F(1), small == large), F(0), small == 0);
    var angle = arctangent_{{F}}(slope);
    angle = select(angle, PI / 2 - angle, abs(y) > abs(x));
    angle = select(angle, PI - angle, is_negative_{{F}}(x));
    return copysign_{{F}}(angle, y);
}

fn other_leg_{{F}}(leg: F) -> F { return sqrt_{{F}}((1 - leg) * (1 + leg)); }
fn atan_{{F}}(x: F) -> F { return atan2_{{F}}(x, 1); }
fn asin_{{F}}(x: F) -> F { return atan2_{{F}}(x, other_leg_{{F}}(x)); }
fn acos_{{F}}(x: F) -> F { return atan2_{{F}}(other_leg_{{F}}(x), x); }
#endfor
