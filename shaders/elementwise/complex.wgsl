// Arithmetic on complex numbers, each a vec2 of its real and imaginary parts.
// As in floats.wgsl, each function's name ends in the type of the parts.

#include "floats.wgsl"

#for i in 0..FLOATS
#define F FLOAT{{i}}
#define C vec2<F>

fn negated_{{F}}(x: F) -> F { return signed_{{F}}(x, !is_negative_{{F}}(x)); }

fn complex_isnan_{{F}}(z: C) -> bool { return !ordered_{{F}}(z.x, z.y); }
fn complex_isinf_{{F}}(z: C) -> bool { return is_infinite_{{F}}(z.x) | is_infinite_{{F}}(z.y); }
fn complex_isfinite_{{F}}(z: C) -> bool { return is_finite_{{F}}(z.x) & is_finite_{{F}}(z.y); }
fn complex_is_zero_{{F}}(z: C) -> bool { return is_zero_{{F}}(z.x) & is_zero_{{F}}(z.y); }

fn complex_equal_{{F}}(a: C, b: C) -> bool {
    return !complex_isnan_{{F}}(a) & !complex_isnan_{{F}}(b) & all(a == b);
}

fn complex_not_equal_{{F}}(a: C, b: C) -> bool { return !complex_equal_{{F}}(a, b); }
fn complex_conj_{{F}}(z: C) -> C { return C(z.x, negated_{{F}}(z.y)); }
fn complex_negative_{{F}}(z: C) -> C { return C(negated_{{F}}(z.x), negated_{{F}}(z.y)); }
fn complex_round_{{F}}(z: C) -> C { return C(round_{{F}}(z.x), round_{{F}}(z.y)); }
fn complex_abs_{{F}}(z: C) -> F { return hypot_{{F}}(z.x, z.y); }
fn complex_multiply_{{F}}(a: C, b: C) -> C { return C(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
fn complex_square_{{F}}(z: C) -> C { return complex_multiply_{{F}}(z, z); }
fn complex_cube_{{F}}(z: C) -> C { return complex_multiply_{{F}}(z, complex_square_{{F}}(z)); }
fn parts_over_{{F}}(z: C, x: F) -> C { return C(divide_{{F}}(z.x, x), divide_{{F}}(z.y, x)); }

// Smith's method: dividing through by the larger part of b keeps its square from overflowing.
fn complex_divide_{{F}}(a: C, b: C) -> C {
    if is_zero_{{F}}(b.y) { return parts_over_{{F}}(a, b.x); }
    let turns = abs(b.y) > abs(b.x);
    let top = select(a, C(a.y, -a.x), turns);
    let bottom = select(b, C(b.y, -b.x), turns);
    let ratio = divide_{{F}}(bottom.y, bottom.x);
    return parts_over_{{F}}(C(top.x + top.y * ratio, top.y - top.x * ratio), bottom.x + bottom.y * ratio);
}

fn complex_reciprocal_{{F}}(z: C) -> C { return complex_divide_{{F}}(C(1, 0), z); }

fn complex_sign_{{F}}(z: C) -> C {
    if complex_isnan_{{F}}(z) { return C(nan_{{F}}()); }
    if complex_is_zero_{{F}}(z) { return C(); }
    let near = select(z, z * 0.25, any(abs(z) > C(1)));
    return parts_over_{{F}}(near, complex_abs_{{F}}(near));
}

fn complex_sqrt_{{F}}(z: C) -> C {
    if is_infinite_{{F}}(z.y) { return C(infinity_{{F}}(), z.y); }
    if complex_is_zero_{{F}}(z) { return C(0, z.y); }
    // A sixteenth of a large number has a magnitude that is finite.
    let scale = select(F(1), F(0.25), any(abs(z) > C(1)));
    let near = z * (scale * scale);
    let large = sqrt_{{F}}(0.5 * (abs(near.x) + complex_abs_{{F}}(near))) / scale;
    let small = divide_{{F}}(abs(z.y), 2 * large);
    let root = select(C(large, small), C(small, large), is_negative_{{F}}(z.x));
    return C(root.x, copysign_{{F}}(root.y, z.y));
}
#endfor
