// Python's `//` and `%` on floats. The remainder is exact, which `a - b * floor(a / b)` is not.

#include "floats.wgsl"

#for i in 0..FLOATS
#define F FLOAT{{i}}

// What is left of |a| after taking out multiples of |b|, with a's sign. Each subtraction is exact.
fn truncated_remainder_{{F}}(a: F, b: F) -> F {
    if !is_finite_{{F}}(a) | is_nan_{{F}}(b) | (b == 0) { return nan_{{F}}(); }
    var left = abs(a);
    if !is_finite_{{F}}(b) | (left < abs(b)) { return a; }
    let top = split_{{F}}(left).exponent;
    let divisor = split_{{F}}(abs(b));
    var multiple = scaled_{{F}}(divisor.fraction, top);
    for (var exponent = top; exponent >= divisor.exponent; exponent--) {
        left = select(left, left - multiple, left >= multiple);
        multiple *= 0.5;
    }
    return copysign_{{F}}(left, a);
}

fn remainder_{{F}}(a: F, b: F) -> F {
    let left = truncated_remainder_{{F}}(a, b);
    if is_nan_{{F}}(left) { return left; }
    if is_zero_{{F}}(left) { return copysign_{{F}}(0, b); }
    return select(left, left + b, (left < 0) != (b < 0));
}

fn floor_divide_{{F}}(a: F, b: F) -> F {
    if is_zero_{{F}}(b) { return a / b; }
    let left = truncated_remainder_{{F}}(a, b);
    if is_nan_{{F}}(left) { return left; }
    let crosses_zero = !is_zero_{{F}}(left) & ((left < 0) != (b < 0));
    let quotient = divide_{{F}}(a - left, b) - select(F(0), F(1), crosses_zero);
    if !is_finite_{{F}}(quotient) { return quotient; }
    let below = floor(quotient);
    let nearest = select(below, below + 1, quotient - below > 0.5);
    return signed_{{F}}(nearest, is_negative_{{F}}(a) != is_negative_{{F}}(b));
}
#endfor
