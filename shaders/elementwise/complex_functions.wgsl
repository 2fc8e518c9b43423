// The elementary functions of complex numbers, with the array API's branch cuts and its results for
// infinities, NaN and signed zeros. The circular functions are the hyperbolic ones turned by a right angle.

#include "complex.wgsl"
#include "logarithms.wgsl"
#include "trigonometry.wgsl"

#for i in 0..FLOATS
#define F FLOAT{{i}}
#define C vec2<F>
#define RIGHT_ANGLE F(1.57079632679489661923)
// Beyond this magnitude, 1 is lost beside a square.
#define FAR 1e8

// A product in which 0 wins over infinity and NaN.
fn times_{{F}}(a: F, b: F) -> F {
    let zero = signed_{{F}}(0, is_negative_{{F}}(a) != is_negative_{{F}}(b));
    return select(a * b, zero, is_zero_{{F}}(a) | is_zero_{{F}}(b));
}

// (cos y, sin y), from one reduction of the angle, which is most of the code that a driver has to compile.
fn direction_{{F}}(y: F) -> C {
    let angle = reduce_{{F}}(y);
    return C(sine_{{F}}(angle.quarters + 1u, angle.rest), odd_{{F}}(sine_{{F}}(angle.quarters, angle.rest), y));
}

// (a cos y, b sin y), for an a and a b that grow with x. An infinite a stays so whatever the angle y is.
fn turned_{{F}}(a: F, b: F, z: C) -> C {
    let direction = direction_{{F}}(z.y);
    let stays = is_infinite_{{F}}(z.x) & is_infinite_{{F}}(a) & !is_finite_{{F}}(z.y);
    return C(select(times_{{F}}(a, direction.x), a, stays), times_{{F}}(b, direction.y));
}

fn complex_exp_{{F}}(z: C) -> C {
    let size = select(exp_{{F}}(z.x), nan_{{F}}(), is_finite_{{F}}(z.x) & !is_finite_{{F}}(z.y));
    return turned_{{F}}(size, size, z);
}

fn complex_expm1_{{F}}(z: C) -> C {
    let whole = complex_exp_{{F}}(z);
    // Near zero, 1 - cos y is found from the sine, which loses no digits.
    let half_sine = sine_{{F}}(0u, 0.5 * z.y);
    let drop = 2 * half_sine * half_sine;
    let is_near = complex_isfinite_{{F}}(z) & all(abs(z) < C(1));
    let real = select(whole.x - 1, expm1_{{F}}(z.x) * (1 - drop) - drop, is_near);
    return C(select(real, 0, all(z == C(0))), whole.y);
}

fn complex_sinh_{{F}}(z: C) -> C { return turned_{{F}}(sinh_{{F}}(z.x), cosh_{{F}}(z.x), z); }
fn complex_cosh_{{F}}(z: C) -> C { return turned_{{F}}(cosh_{{F}}(z.x), sinh_{{F}}(z.x), z); }

fn complex_tanh_{{F}}(z: C) -> C {
    if is_infinite_{{F}}(z.x) { return C(copysign_{{F}}(1, z.x), copysign_{{F}}(0, z.y)); }
    let near = select(clamp(z.x, -ONE_SIDED, ONE_SIDED), z.x, is_nan_{{F}}(z.x));
    let grown = sinh_{{F}}(near);
    let direction = direction_{{F}}(z.y);
    let cosine = direction.x;
    let inverse = divide_{{F}}(1, grown * grown + cosine * cosine);
    let faded = exp_{{F}}(2 * (abs(near) - abs(z.x)));
    let rise = times_{{F}}(direction.y, cosine * inverse * faded);
    return C(times_{{F}}(grown, cosh_{{F}}(near) * inverse), select(rise, z.y, is_zero_{{F}}(z.y)));
}

fn complex_sin_{{F}}(z: C) -> C { return complex_sinh_{{F}}(z.yx).yx; }
fn complex_cos_{{F}}(z: C) -> C { return complex_conj_{{F}}(complex_cosh_{{F}}(z.yx)); }
fn complex_tan_{{F}}(z: C) -> C { return complex_tanh_{{F}}(z.yx).yx; }

fn is_far_{{F}}(z: C) -> bool {
    return complex_isinf_{{F}}(z) | (!complex_isnan_{{F}}(z) & any(abs(z) > C(FAR)));
}

// log |z|, with no overflow, and accurate near the unit circle.
fn log_size_{{F}}(z: C) -> F {
    let large = max(abs(z.x), abs(z.y));
    let small = min(abs(z.x), abs(z.y));
    if complex_isfinite_{{F}}(z) && large > 0.5 && large < 2 {
        return 0.5 * log1p_{{F}}((large - 1) * (large + 1) + small * small);
    }
    let far = is_far_{{F}}(z);
    return log_{{F}}(complex_abs_{{F}}(select(z, z * 0.5, far))) + select(F(0), F(LN2), far);
}

fn complex_log_{{F}}(z: C) -> C { return C(log_size_{{F}}(z), atan2_{{F}}(z.y, z.x)); }
fn complex_log2_{{F}}(z: C) -> C { return complex_log_{{F}}(z) * LOG2_E; }
fn complex_log10_{{F}}(z: C) -> C { return complex_log_{{F}}(z) * 0.434294481903251827651; }

fn complex_log1p_{{F}}(z: C) -> C {
    let whole = complex_log_{{F}}(C(1 + z.x, z.y));
    if complex_isnan_{{F}}(z) || any(abs(z) > C(0.5)) { return whole; }
    return C(0.5 * log1p_{{F}}(z.x * (2 + z.x) + z.y * z.y), whole.y);
}

// A small whole exponent is done by multiplying, so that it is exact where it can be.
fn complex_pow_{{F}}(z: C, exponent: C) -> C {
    let count = abs(exponent.x);
    if is_finite_{{F}}(count) && is_zero_{{F}}(exponent.y) && count == floor(count) && count < 100 {
        var product = C(1, 0);
        var square = z;
        for (var bits = u32(count); bits != 0u; bits >>= 1u) {
            product = select(product, complex_multiply_{{F}}(product, square), (bits & 1u) != 0u);
            square = complex_square_{{F}}(square);
        }
        return select(product, complex_reciprocal_{{F}}(product), exponent.x < 0);
    }
    if complex_is_zero_{{F}}(z) && !complex_isnan_{{F}}(exponent) && exponent.x > 0 { return C(); }
    return complex_exp_{{F}}(complex_multiply_{{F}}(exponent, complex_log_{{F}}(z)));
}

// The real parts of asin z and acos z, and the magnitude of their imaginary parts, by Kahan's formulas.
fn arcs_{{F}}(z: C) -> vec3<F> {
    if is_far_{{F}}(z) {
        let height = abs_{{F}}(z.y);
        return vec3(atan2_{{F}}(z.x, height), atan2_{{F}}(height, z.x), log_size_{{F}}(z) + LN2);
    }
    let less = abs(complex_sqrt_{{F}}(C(1 - z.x, z.y)));
    let more = abs(complex_sqrt_{{F}}(C(1 + z.x, z.y)));
    let size = asinh_{{F}}(more.x * less.y + more.y * less.x);
    if is_zero_{{F}}(z.x) { return vec3(z.x, RIGHT_ANGLE, size); }
    return vec3(atan2_{{F}}(z.x, dot(less, more)), 2 * atan2_{{F}}(less.x, more.x), size);
}

fn complex_asin_{{F}}(z: C) -> C {
    let arcs = arcs_{{F}}(z);
    return C(arcs.x, copysign_{{F}}(arcs.z, z.y));
}

fn complex_acos_{{F}}(z: C) -> C {
    let arcs = arcs_{{F}}(z);
    return C(arcs.y, signed_{{F}}(arcs.z, !is_negative_{{F}}(z.y)));
}

fn complex_acosh_{{F}}(z: C) -> C {
    let arcs = arcs_{{F}}(z);
    return C(arcs.z, copysign_{{F}}(arcs.y, z.y));
}

fn complex_asinh_{{F}}(z: C) -> C { return complex_asin_{{F}}(z.yx).yx; }

fn complex_atanh_{{F}}(z: C) -> C {
    let x = abs_{{F}}(z.x);
    if is_far_{{F}}(z) {
        let size = complex_abs_{{F}}(z);
        let inverse = select(C(), parts_over_{{F}}(abs(z), size) / size, is_finite_{{F}}(size));
        let angle = select(copysign_{{F}}(RIGHT_ANGLE - inverse.y, z.y), z.y, is_nan_{{F}}(z.y));
        return C(copysign_{{F}}(inverse.x, z.x), angle);
    }
    // The square of the distance from 1 may underflow, so near there the logarithms are taken apart.
    let distance = hypot_{{F}}(1 - x, z.y);
    let apart = 0.5 * (log_{{F}}(hypot_{{F}}(1 + x, z.y)) - log_{{F}}(distance));
    let together = 0.25 * log1p_{{F}}(divide_{{F}}(4 * x, distance * distance));
    let real = select(select(together, apart, distance < 0.5), F(0), is_zero_{{F}}(x));
    let angle = 0.5 * atan2_{{F}}(2 * abs(z.y), (1 - x) * (1 + x) - z.y * z.y + 0);
    return C(copysign_{{F}}(real, z.x), copysign_{{F}}(angle, z.y));
}

fn complex_atan_{{F}}(z: C) -> C { return complex_atanh_{{F}}(z.yx).yx; }
#endfor
