// Conversions to and from float64 and int64 on an adapter that has neither. Such a value is a vec2u with its
// low word first. Every source is unpacked to one exact form, and every target is rounded from that.

// The value is digits * 2^exponent. Infinity and NaN have exponents that no finite value reaches.
struct Exact {
    negative: bool,
    exponent: i32,
    digits: vec2u,
}

const INFINITE_EXPONENT = 5000;
const NAN_EXPONENT = 6000;

fn wide_add(a: vec2u, b: vec2u) -> vec2u {
    let low = a.x + b.x;
    return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn wide_negated(x: vec2u, negate: bool) -> vec2u { return select(x, wide_add(~x, vec2u(1, 0)), negate); }

// x * 2^count, without the bits that fall off either end.
fn wide_shift(x: vec2u, count: i32) -> vec2u {
    let bits = u32(abs(count)) % 32u;
    if abs(count) >= 64 { return vec2u(); }
    if count >= 32 { return vec2u(0u, x.x << bits); }
    if count <= -32 { return vec2u(x.y >> bits, 0u); }
    if count >= 0 { return vec2u(x.x << bits, (x.y << bits) | ((x.x >> 1u) >> (31u - bits))); }
    return vec2u((x.x >> bits) | (x.y << (32u - bits)), x.y >> bits);
}

fn exact_from_float(bits: vec2u, fraction_bits: i32, exponent_bits: i32) -> Exact {
    let head = wide_shift(bits, -fraction_bits).x;
    let top = (1u << u32(exponent_bits)) - 1u;
    let biased = head & top;
    let fraction = bits ^ wide_shift(vec2u(head, 0u), fraction_bits);
    let digits = fraction | wide_shift(vec2u(u32(biased != 0u), 0u), fraction_bits);
    let special = select(INFINITE_EXPONENT, NAN_EXPONENT, any(fraction != vec2u()));
    let exponent = i32(max(biased, 1u)) - i32(top / 2u) - fraction_bits;
    return Exact(head > top, select(exponent, special, biased == top), digits);
}

fn exact_from_float64(bits: vec2u) -> Exact { return exact_from_float(bits, 52, 11); }
fn exact_from_f32(x: f32) -> Exact { return exact_from_float(vec2u(bitcast<u32>(x), 0u), 23, 8); }
fn exact_from_u32(x: u32) -> Exact { return Exact(false, 0, vec2u(x, 0u)); }
fn exact_from_uint64(bits: vec2u) -> Exact { return Exact(false, 0, bits); }
fn exact_from_bool(x: bool) -> Exact { return exact_from_u32(u32(x)); }
fn exact_from_i32(x: i32) -> Exact { return exact_from_int64(bitcast<vec2u>(vec2i(x, x >> 31u))); }

fn exact_from_int64(bits: vec2u) -> Exact {
    let negative = bits.y >= 0x80000000u;
    return Exact(negative, 0, wide_negated(bits, negative));
}

// Rounded towards zero, in two's complement. A narrower integer is its low bits.
fn integer_bits(x: Exact) -> vec2u { return wide_negated(wide_shift(x.digits, x.exponent), x.negative); }

// Rounded to the nearest, ties to even.
fn float_bits(x: Exact, fraction_bits: i32, exponent_bits: i32) -> vec2u {
    let sign = wide_shift(vec2u(u32(x.negative), 0u), fraction_bits + exponent_bits);
    if all(x.digits == vec2u()) { return sign; }
    let bias = (1i << u32(exponent_bits - 1)) - 1;
    let highest = select(firstLeadingBit(x.digits.x), 32u + firstLeadingBit(x.digits.y), x.digits.y != 0u);
    let exponent = max(x.exponent + i32(highest), 1 - bias);
    if exponent > bias {
        let head = u32(4 * bias + 2) + u32(x.exponent == NAN_EXPONENT);
        return sign | wide_shift(vec2u(head, 0u), fraction_bits - 1);
    }
    let shift = x.exponent - exponent + fraction_bits;
    let kept = wide_shift(x.digits, shift);
    let dropped = wide_shift(x.digits, 64 + shift);
    let past_tie = (dropped.x | (dropped.y << 1u) | (kept.x & 1u)) != 0u;
    let rounded = wide_add(kept, vec2u(u32(dropped.y >= 0x80000000u && past_tie), 0u));
    // The leading digit adds the last 1 to the exponent, and a carry out of the fraction adds another.
    return sign | wide_add(wide_shift(vec2u(u32(exponent + bias - 1), 0u), fraction_bits), rounded);
}

// An adapter that has f64 and no 64-bit integers cannot see the bits of an f64, so these use arithmetic.
#ifdef FLOATS
#for i in 0..FLOATS
#if FLOAT{{i}} == f64
fn f64_from_int64(bits: vec2u) -> f64 { return f64(bitcast<i32>(bits.y)) * 0x1p32 + f64(bits.x); }
fn f64_from_uint64(bits: vec2u) -> f64 { return f64(bits.y) * 0x1p32 + f64(bits.x); }

fn integer_bits_from_f64(x: f64) -> vec2u {
    let high = floor(abs(x) * 0x1p-32);
    return wide_negated(vec2u(u32(abs(x) - high * 0x1p32), u32(high)), x < 0);
}
#endif
#endfor
#endif
