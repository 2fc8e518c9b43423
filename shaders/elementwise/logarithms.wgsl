// log and what is built on it, from one series. WGSL's own log has only absolute accuracy near 1, and its
// pow is undefined for a base that is not positive.

#include "exponentials.wgsl"

const LOG10_E = 0.434294481903251827651;
const SQRT_HALF = 0.707106781186547524401;
// From here on, 1 is lost beside x * x.
const SQUARE_SWAMPS_ONE = 1e9;
// Up to this whole exponent, multiplying is as accurate as going through logarithms, and often exact.
const MAX_MULTIPLIED_EXPONENT = 32;

#for i in 0..FLOATS
#define F FLOAT{{i}}
// 2^POWER_LIMIT overflows, and its reciprocal vanishes.
#if F == f32
#define LOG_TERMS 5
#define POWER_LIMIT 160
#else
#define LOG_TERMS 11
#define POWER_LIMIT 1100
#endif

// log(1 + x) for 1 + x between sqrt(1/2) and sqrt(2), as 2 atanh(s).
fn log1p_series_{{F}}(x: F) -> F {
    let s = x / (2 + x);
    var sum = F(0);
#for n in 1..LOG_TERMS
    sum = (sum + 2.0 / {{2 * (LOG_TERMS - n) + 1}}) * (s * s);
#endfor
    return x + s * (sum - x);
}

// log(x) is power * ln 2 + rest.
struct Logarithm_{{F}} { power: F, rest: F }

fn logarithm_{{F}}(x: F) -> Logarithm_{{F}} {
    let parts = split_{{F}}(x);
    let low = parts.fraction < SQRT_HALF;
    let near_one = select(parts.fraction, 2 * parts.fraction, low);
    return Logarithm_{{F}}(F(parts.exponent - i32(low)), log1p_series_{{F}}(near_one - 1));
}

// `value` is a logarithm of x, worked out as if x were positive and finite.
fn log_edges_{{F}}(value: F, x: F) -> F {
    let finite = select(value, signed_{{F}}(infinity_{{F}}(), true), x == 0);
    return select(select(x, finite, is_finite_{{F}}(x)), nan_{{F}}(), x < 0);
}

fn log_{{F}}(x: F) -> F {
    let parts = logarithm_{{F}}(x);
    return log_edges_{{F}}(parts.power * LN2 + parts.rest, x);
}

fn log2_{{F}}(x: F) -> F {
    let parts = logarithm_{{F}}(x);
    return log_edges_{{F}}(parts.power + parts.rest * LOG2_E, x);
}

fn log10_{{F}}(x: F) -> F {
    let parts = logarithm_{{F}}(x);
    return log_edges_{{F}}(parts.power * (LN2 * LOG10_E) + parts.rest * LOG10_E, x);
}

fn log1p_{{F}}(x: F) -> F {
    if is_finite_{{F}}(x) & (x > SQRT_HALF - 1) & (x < 2 * SQRT_HALF - 1) {
        return copysign_{{F}}(log1p_series_{{F}}(x), x);
    }
    return log_{{F}}(1 + x);
}

fn logaddexp_{{F}}(a: F, b: F) -> F {
    let large = maximum_{{F}}(a, b);
    if !is_finite_{{F}}(a) | !is_finite_{{F}}(b) { return large; }
    return large + log1p_{{F}}(exp_{{F}}(-abs(a - b)));
}

fn asinh_{{F}}(x: F) -> F {
    if !is_finite_{{F}}(x) { return x; }
    let size = abs(x);
    if size > SQUARE_SWAMPS_ONE { return copysign_{{F}}(log_{{F}}(size) + LN2, x); }
    return copysign_{{F}}(log1p_{{F}}(size + x * x / (1 + sqrt(1 + x * x))), x);
}

fn acosh_{{F}}(x: F) -> F {
    if is_nan_{{F}}(x) | (x < 1) { return nan_{{F}}(); }
    if x > SQUARE_SWAMPS_ONE { return log_{{F}}(x) + LN2; }
    return log1p_{{F}}((x - 1) + sqrt_{{F}}((x - 1) * (x + 1)));
}

fn atanh_{{F}}(x: F) -> F {
    let size = abs(x);
    if is_nan_{{F}}(x) | (size > 1) { return nan_{{F}}(); }
    if size == 1 { return copysign_{{F}}(infinity_{{F}}(), x); }
    return copysign_{{F}}(0.5 * log1p_{{F}}(2 * size / (1 - size)), x);
}

// For a base that is positive and finite, and an exponent that is finite.
fn positive_pow_{{F}}(base: F, exponent: F) -> F {
    let parts = logarithm_{{F}}(base);
    let rough = exponent * (parts.power + parts.rest * LOG2_E);
    if abs(rough) > POWER_LIMIT { return select(F(0), infinity_{{F}}(), rough > 0); }
    // The exponent's leading bits times the power is exact, so a large result is as accurate as a small one.
    let leading = floor(exponent * 256) / 256;
    let whole = round(rough);
    let fraction = fma(
        pinned_{{F}}(exponent - leading), parts.power, pinned_{{F}}(fma(leading, parts.power, -whole))
    );
    return scaled_{{F}}(1 + expm1_series_{{F}}(fma(fraction, LN2, exponent * parts.rest)), i32(whole));
}

fn pow_{{F}}(base: F, exponent: F) -> F {
    let is_whole = is_finite_{{F}}(exponent) & (floor(exponent) == exponent);
    if is_whole & (abs(exponent) <= MAX_MULTIPLIED_EXPONENT) {
        // The usual powers skip the loop, which would slow a fused kernel below the speed of memory.
        if exponent == 2 { return base * base; }
        if exponent == 3 { return base * (base * base); }
        var product = F(1);
        var square = base;
        for (var bits = u32(abs(exponent)); bits != 0u; bits >>= 1u) {
            product = select(product, product * square, (bits & 1u) != 0u);
            square *= square;
        }
        if exponent < 0 { return divide_{{F}}(1, product); }
        return product;
    }
    if is_nan_{{F}}(base) { return base; }
    if base == 1 { return 1; }
    if is_nan_{{F}}(exponent) { return exponent; }

    let size = abs(base);
    let is_odd = is_whole & is_odd_{{F}}(exponent);
    let negative = is_odd & is_negative_{{F}}(base);
    if size == 0 || !is_finite_{{F}}(base) || !is_finite_{{F}}(exponent) {
        let limit = select(F(0), infinity_{{F}}(), (size > 1) == (exponent > 0));
        return signed_{{F}}(select(limit, F(1), size == 1), negative);
    }
    if base < 0 && !is_whole { return nan_{{F}}(); }
    if exponent == 0.5 { return sqrt_{{F}}(size); }
    if size == 1 { return signed_{{F}}(1, negative); }
    return signed_{{F}}(positive_pow_{{F}}(size, exponent), negative);
}
#endfor
