// exp and its relatives, from one series. WGSL's own lose accuracy near zero and far from it, may give NaN
// for a large argument, and do not exist for f64.

#include "floats.wgsl"

const LN2 = 0.693147180559945309417;
const LOG2_E = 1.442695040888963407360;
// ln 2 in two parts. The first is short, so that a whole multiple of it is exact.
const LN2_HIGH = 0.693145751953125;
const LN2_LOW = 1.42860682030941723212e-6;

#for i in 0..FLOATS
#define F FLOAT{{i}}
// Beyond EXP_LIMIT, exp is zero or infinite.
#if F == f32
#define EXP_TERMS 7
#define EXP_LIMIT 110
#else
#define EXP_TERMS 13
#define EXP_LIMIT 750
#endif

// exp(r) - 1 for |r| <= ln(2) / 2.
fn expm1_series_{{F}}(r: F) -> F {
    const COEFFICIENT1 = 1.0;
#for n in 2..EXP_TERMS + 1
    const COEFFICIENT{{n}} = COEFFICIENT{{n - 1}} / {{n}};
#endfor
    var sum = F(COEFFICIENT{{EXP_TERMS}});
#for n in 1..EXP_TERMS
    sum = COEFFICIENT{{EXP_TERMS - n}} + sum * r;
#endfor
    return r * sum;
}

// x is power * ln 2 + rest.
struct Growth_{{F}} { power: i32, rest: F }

fn growth_{{F}}(x: F) -> Growth_{{F}} {
    let bounded = clamp(x, -EXP_LIMIT, EXP_LIMIT);
    let power = round(bounded * LOG2_E);
    let rest = fma(power, -LN2_LOW, pinned_{{F}}(fma(power, -LN2_HIGH, bounded)));
    return Growth_{{F}}(i32(power), rest);
}

// exp(x) * 2^shift, with no overflow on the way.
fn shifted_exp_{{F}}(x: F, shift: i32) -> F {
    let growth = growth_{{F}}(x);
#if F == f32 && REFINES
    let near_one = exp2(growth.rest * LOG2_E); // A GPU has an instruction for it, which is accurate here.
#else
    let near_one = 1 + expm1_series_{{F}}(growth.rest);
#endif
    return select(scaled_{{F}}(near_one, growth.power + shift), x, is_nan_{{F}}(x));
}

fn exp_{{F}}(x: F) -> F { return shifted_exp_{{F}}(x, 0); }

fn expm1_{{F}}(x: F) -> F {
    let growth = growth_{{F}}(x);
    let excess = expm1_series_{{F}}(growth.rest);
    let far = scaled_{{F}}(1 + excess, growth.power) - 1;
    return select(copysign_{{F}}(select(far, excess, growth.power == 0), x), x, is_nan_{{F}}(x));
}

// From here on, exp(-x) is lost beside exp(x).
#define ONE_SIDED 20

fn tanh_{{F}}(x: F) -> F {
    let size = min(abs(x), ONE_SIDED);
#if F == f32
    // Near zero, a least-squares polynomial. Further out, the error of WGSL's exp2 hardly reaches the result.
    let s = size * size;
    let curve = -0.3333328 + s * (0.13331382 + s * (-0.05373532 + s * (0.020626292 - s * 0.0056919856)));
    let result = select(1 - 2 / (exp2(2 * LOG2_E * size) + 1), fma(size * s, curve, size), size < 0.625);
#else
    let grown = expm1_{{F}}(2 * size);
    let result = grown / (grown + 2);
#endif
    return select(copysign_{{F}}(result, x), x, is_nan_{{F}}(x));
}

fn sinh_{{F}}(x: F) -> F {
    if is_nan_{{F}}(x) { return x; }
    if abs(x) > ONE_SIDED { return copysign_{{F}}(shifted_exp_{{F}}(abs(x), -1), x); }
    let grown = expm1_{{F}}(abs(x));
    return copysign_{{F}}(0.5 * (grown + grown / (grown + 1)), x);
}

fn cosh_{{F}}(x: F) -> F {
    let half = shifted_exp_{{F}}(abs_{{F}}(x), -1);
    return half + 0.25 / half;
}
#endfor
